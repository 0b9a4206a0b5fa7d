package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// A usageError is a mistake in the command line. It exits with status 2.
type usageError struct {
	error
	command string
}

func usagef(c *cli.Context, format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...), c.Command.HelpName}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usagef(c, "%w", err) }

// catchUsageErrors keeps cli from printing them to stdout, or exiting with a status of its own.
func catchUsageErrors(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		if command.Action == nil {
			command.Action = needCommand
		}
		catchUsageErrors(command.Subcommands)
	}
}

// needCommand is the action of whatever only groups commands.
func needCommand(c *cli.Context) error {
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	if c.Args().Present() {
		return usagef(c, "unknown command %s; there are %s", quoteArgument(c.Args().First()), strings.Join(names, ", "))
	}
	return usagef(c, "a command is needed: %s", strings.Join(names, ", "))
}

// needArguments checks that a command has the arguments that its ArgsUsage shows.
func needArguments(c *cli.Context, count int) error {
	switch {
	case c.NArg() > count:
		return usagef(c, "unexpected argument %s", quoteArgument(c.Args().Get(count)))
	case c.NArg() < count:
		return usagef(c, "want %s %s", c.Command.HelpName, strings.TrimSpace(c.Command.ArgsUsage))
	}
	return nil
}

// quoteArgument hides what may be a DSN that has lost its flag.
func quoteArgument(argument string) string {
	if at := strings.LastIndex(argument, "@"); at >= 0 {
		argument = "..." + argument[at:]
	}
	return strconv.Quote(argument)
}

// flagsFirst reorders a command line into command, flags, arguments. That is
// the only order that cli understands, and `show map 1 --json` is what people type.
func flagsFirst(app *cli.App, args []string) []string {
	if slices.Contains(args, "--generate-bash-completion") {
		return args
	}
	path, choices := args[:1:1], app.Commands
	var flags, arguments []string
	for i := 1; i < len(args); i++ {
		arg := args[i]
		command := slices.IndexFunc(choices, func(c *cli.Command) bool { return c.HasName(arg) })
		switch {
		case arg == "--":
			arguments, i = append(arguments, args[i+1:]...), len(args)
		case isFlag(arg):
			flags = append(flags, arg)
			if takesValue(app.Commands, strings.TrimLeft(arg, "-")) {
				if i++; i == len(args) {
					return slices.Concat(path, flags) // cli reports the missing value.
				}
				flags = append(flags, args[i])
			}
		case command >= 0 && len(arguments) == 0:
			path, choices = append(path, arg), choices[command].Subcommands
		default:
			arguments = append(arguments, arg)
		}
	}
	if len(path) == 1 && len(arguments) > 0 {
		return slices.Concat(path, arguments) // An unknown command, or help: its flags do not matter.
	}
	if slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return append(path, "--help")
	}
	return slices.Concat(path, flags, []string{"--"}, arguments)
}

// isFlag takes a negative number for an argument.
func isFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !strings.ContainsAny(arg[1:2], "0123456789.")
}

// takesValue looks in all commands, which agree about each flag's name.
func takesValue(commands []*cli.Command, name string) bool {
	return slices.ContainsFunc(commands, func(c *cli.Command) bool {
		return takesValue(c.Subcommands, name) || slices.ContainsFunc(c.Flags, func(f cli.Flag) bool {
			return slices.Contains(f.Names(), name) && f.(cli.DocGenerationFlag).TakesValue()
		})
	})
}

// countFlag reads a whole number of at least least. Numbers are string flags because cli reads 010 as 8.
func countFlag(c *cli.Context, name string, least int) (int, error) {
	text := c.String(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < least {
		return 0, usagef(c, "--%s: %q is not a whole number of at least %d", name, text, least)
	}
	return n, nil
}
