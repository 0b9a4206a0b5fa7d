package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
)

// plainLog shows the library's log as sentences, for a command that someone is waiting for.
type plainLog struct {
	out   io.Writer
	attrs []slog.Attr
}

func (l plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (l plainLog) WithGroup(string) slog.Handler { return l }

func (l plainLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return plainLog{l.out, slices.Concat(l.attrs, attrs)}
}

func (l plainLog) Handle(_ context.Context, r slog.Record) error {
	parts := []string{"tempcache"}
	if r.Level >= slog.LevelWarn {
		parts = append(parts, "warning")
	}
	parts = append(parts, r.Message)
	for _, a := range slices.AppendSeq(slices.Clone(l.attrs), r.Attrs) {
		if a.Key == "cause" || a.Key == "error" {
			parts = append(parts, a.Value.String())
		} else {
			parts = append(parts, a.Key+" "+a.Value.String())
		}
	}
	_, err := fmt.Fprintln(l.out, printable(strings.Join(parts, ": ")))
	return err
}
