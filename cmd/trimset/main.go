// Command trimset is the gateway, and the tool that operates it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands holds the subcommands. Each file registers its own.
var commands []kong.Option

func register(name, help string, cmd any) {
	commands = append(commands, kong.DynamicCommand(name, help, "", cmd))
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "trimset:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	parser, err := kong.New(&struct{}{}, append(commands,
		kong.Name("trimset"),
		kong.Description("A gateway that relays, gates and records the answers of a decision model."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)...)
	if err != nil {
		return err
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		return fmt.Errorf("%w (see trimset --help)", err)
	}
	return command.Run()
}
