package main

import (
	"cmp"
	"go/token"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/gen"
)

func genCommand() *cli.Command {
	return &cli.Command{
		Name:      "gen",
		Usage:     "print Go structs for the tables, and a function that binds them",
		ArgsUsage: "[TABLE...]",
		Description: "The types hold every row that the tables have now. Names or patterns choose some tables.\n" +
			"With --output the file is marked as generated, and is replaced only by a whole one.\n\n" +
			"Example: tempcache gen --package world --table '*'\n" +
			"         //go:generate tempcache gen --data ../data -o tables.go",
		Flags: worldFlags(
			&cli.StringFlag{Name: "package", Usage: "the `NAME` of the Go package (default: the one that go generate runs in)"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`"},
		),
		Action: generateGo,
	}
}

func generateGo(c *cli.Context) error {
	options := gen.Options{Package: cmp.Or(c.String("package"), os.Getenv("GOPACKAGE")), Generated: c.String("output") != ""}
	if options.Package == "" {
		return usagef(c, "--package NAME is needed, except under go generate")
	} else if !token.IsIdentifier(options.Package) {
		return usagef(c, "--package: %s cannot be the name of a Go package", quoteArgument(options.Package))
	}
	return inspect(c, nil, func(c *cli.Context, s *tempcache.Snapshot) error {
		infos, err := chooseTables(c, s)
		if err != nil {
			return err
		} else if len(infos) == 0 {
			return errNoTables
		}
		tables := make([]gen.Table, len(infos))
		for i, t := range infos {
			tables[i] = surveyOf(c, s, t)
		}
		source, err := gen.Source(options, tables)
		if err != nil {
			return err
		} else if options.Generated {
			return replaceFile(c.String("output"), source)
		}
		_, err = c.App.Writer.Write(source)
		return err
	})
}
