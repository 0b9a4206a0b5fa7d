package main

import (
	"io"

	"github.com/urfave/cli/v2"
)

// The scripts pass on only the command's words, so that completing never runs a command.
const (
	bashCompletion = `_tempcache() {
  local word=${COMP_WORDS[COMP_CWORD]} command=() w
  for w in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do [[ $w == [a-z]* ]] && command+=("$w") || break; done
  [[ $word == -* ]] && command+=(-)
  COMPREPLY=($(compgen -W "$(SHELL=bash "${COMP_WORDS[0]}" "${command[@]}" --generate-bash-completion 2>/dev/null)" -- "$word"))
}
complete -o default -F _tempcache tempcache
`
	zshCompletion = "autoload -U +X compinit bashcompinit && compinit && bashcompinit\n" + bashCompletion
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print a script that completes commands and options",
		ArgsUsage:   "bash|zsh|fish",
		Description: "Example: source <(tempcache completion bash)",
		Action: func(c *cli.Context) (err error) {
			if err := needArguments(c, 1); err != nil {
				return err
			}
			var script string
			switch shell := c.Args().First(); shell {
			case "bash":
				script = bashCompletion
			case "zsh":
				script = zshCompletion
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				err = usagef(c, "there is no script for %s, only for bash, zsh and fish", quoteArgument(shell))
			}
			if err == nil {
				_, err = io.WriteString(c.App.Writer, script)
			}
			return err
		},
	}
}
