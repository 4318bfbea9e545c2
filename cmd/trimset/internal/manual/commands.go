package manual

import (
	"strings"

	"github.com/alecthomas/kong"
)

const commandsIntroduction = "`trimset COMMAND --help` explains each argument, and says more about some commands. A failure exits with status 1.\n\n" +
	"Most commands call the gateway at `TRIMSET_URL` with the key in `TRIMSET_KEY`, and take `--json`, which scripts should use. Those that print a list take `--limit` (10,000).\n" +
	"A flag that has a variable is under [Settings](settings.md). One that several commands share is described at the first."

// introduced are the flags that the introduction describes.
var introduced = map[string]bool{"help": true, "json": true, "limit": true}

// Commands returns the page of every command and flag.
func Commands(app *kong.Application) string {
	p := newPage("Commands", commandsIntroduction)
	described := map[[2]string]bool{}
	group := ""
	for _, command := range app.Leaves(true) {
		if title := command.ClosestGroup().Title; title != group {
			group = title
			p.block("## " + title)
		}
		var flags, shared []string
		for _, flag := range command.Flags {
			switch key := [2]string{flag.Name, flag.Help}; {
			case flag.Hidden || introduced[flag.Name] || len(flag.Envs) > 0:
			case described[key] && strings.Contains(command.Help, "--"+flag.Name):
			case described[key]:
				shared = append(shared, "--"+flag.Name)
			default:
				described[key] = true
				flags = append(flags, item(code(flagUsage(flag)), flagHelp(flag)))
			}
		}
		text := "**" + code(usage(command)) + "**: " + escape(command.Help)
		if len(shared) > 0 {
			text += " It takes " + codes(shared) + "."
		}
		p.block(text)
		p.block(flags...)
	}
	return p.String()
}

func usage(command *kong.Node) string {
	words := []string{command.Path()}
	for _, argument := range command.Positional {
		words = append(words, argument.Summary())
	}
	return strings.Join(words, " ")
}

func flagUsage(flag *kong.Flag) string {
	switch {
	case flag.Tag.Negatable != "":
		return "--[no-]" + flag.Name
	case flag.PlaceHolder != "":
		return "--" + flag.Name + "=" + flag.PlaceHolder
	}
	return "--" + flag.Name
}

func flagHelp(flag *kong.Flag) string {
	if flag.Required {
		return flag.Help + " Required."
	}
	return withDefault(flag.Help, flag.Default)
}
