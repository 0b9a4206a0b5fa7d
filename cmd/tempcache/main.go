// Tempcache builds, inspects, measures and serves a game world's cache.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // Windows has no zones for a DSN's loc=.

	"github.com/urfave/cli/v2"
)

// version is set by a release build.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)   // A second signal kills.
	signal.Ignore(syscall.SIGPIPE) // Dying of `dump | head` would leave a private build behind.
	os.Exit(run(ctx, os.Args, os.Stdout, os.Stderr))
}

func commands() []*cli.Command {
	return []*cli.Command{
		initCommand(),
		warmCommand(),
		tablesCommand(),
		showCommand(),
		dumpCommand(),
		checkCommand(),
		genCommand(),
		historyCommand(),
		diffCommand(),
		rollbackCommand(),
		pushCommand(),
		pullCommand(),
		verifyCommand(),
		serveCommand(),
		cleanCommand(),
		generateCommand(),
		benchCommand(),
		stateCommand(),
		completionCommand(),
	}
}

// run returns the exit status: 0 done, 1 failed, 2 wrong usage.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := &cli.App{
		Name:                 "tempcache",
		Usage:                "a memory-mapped cache of a game's maps and tables",
		UsageText:            "tempcache COMMAND [ARGUMENTS] [OPTIONS]",
		Description:          "To try it:\n\n   tempcache init ServerData\n   tempcache warm\n   tempcache show map 1\n\nWith a game's own files:\n\n   tempcache tables --data DIR --table '*'",
		Version:              buildVersion(),
		Commands:             commands(),
		Action:               needCommand,
		Writer:               stdout,
		ErrWriter:            stderr,
		EnableBashCompletion: true,
		SliceFlagSeparator:   ";",
		OnUsageError:         onUsageError,
		ExitErrHandler:       func(*cli.Context, error) {}, // Or cli would exit by itself.
	}
	catchUsageErrors(app.Commands)

	err := app.RunContext(ctx, flagsFirst(app, args))
	_, unknownHelpTopic := errors.AsType[cli.ExitCoder](err)
	usage, wrongUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case readerHasGone(err):
		return 1
	case wrongUsage:
		fmt.Fprintf(stderr, "tempcache: %s\nSee `%s --help`.\n", printable(err.Error()), usage.command)
		return 2
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "tempcache:", printable(err.Error()))
	if unknownHelpTopic {
		return 2
	}
	return 1
}

// readerHasGone reports whether the output went into a pipe that was closed, which needs no message.
func readerHasGone(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(write, syscall.EPIPE)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
