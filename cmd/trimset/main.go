// Command trimset is the gateway, and the tool that operates it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // The image has no time zones of its own.

	"github.com/alecthomas/kong"
)

// cli lists the subcommands.
type cli struct {
	Serve   serveCmd   `cmd:"" group:"Run" help:"Run the gateway."`
	Demo    demoCmd    `cmd:"" group:"Run" help:"Go from synthetic traffic to certified policies, and check them."`
	Mock    mockCmd    `cmd:"" group:"Run" help:"Serve a stand-in model with synthetic answers."`
	Version versionCmd `cmd:"" group:"Run" help:"Print the version."`

	Eval     evalCmd     `cmd:"" group:"Learn" help:"Ask models about examples, and see what each would automate."`
	Import   importCmd   `cmd:"" group:"Learn" help:"Import past answers with their labels, from CSV, JSON or Parquet."`
	Outcomes outcomesCmd `cmd:"" group:"Learn" help:"Tell trimset what turned out to be true."`
	Batches  batchesCmd  `cmd:"" group:"Learn" help:"List the imports, and withdraw one."`
	Fit      fitCmd      `cmd:"" group:"Learn" help:"Calibrate a model's probabilities against the labels."`
	Simulate simulateCmd `cmd:"" group:"Learn" help:"Show what thresholds would automate, and get wrong."`
	Compile  compileCmd  `cmd:"" group:"Learn" help:"Turn labels into a policy with a guarantee."`
	Refit    refitCmd    `cmd:"" group:"Learn" help:"Save a target for the scheduled refits, and run the next one now."`
	Policies policiesCmd `cmd:"" group:"Learn" help:"Write policies and move them through their states."`
	Gate     gateCmd     `cmd:"" group:"Learn" help:"Gate answers from JSON lines, with no server."`

	Drift  driftCmd  `cmd:"" group:"Watch" help:"Check whether traffic, models and policies are still what they were."`
	Alerts alertsCmd `cmd:"" group:"Watch" help:"List and acknowledge alerts, and say where they are sent."`
	Review reviewCmd `cmd:"" group:"Watch" help:"Claim and label the decisions that wait for a person."`

	SQL       sqlCmd       `cmd:"" group:"Look" help:"Run a read-only SQL query."`
	Decisions decisionsCmd `cmd:"" group:"Look" help:"Find recorded decisions and read them."`
	Questions questionsCmd `cmd:"" group:"Look" help:"List the questions seen, and name and configure them."`
	Export    exportCmd    `cmd:"" group:"Look" help:"Print decisions with their labels as JSON lines."`
	Audit     auditCmd     `cmd:"" group:"Look" help:"List who changed what, and who read a raw state."`

	Projects projectsCmd `cmd:"" aliases:"project" group:"Operate" help:"Create and list projects on the database, and change one's settings."`
	Keys     keysCmd     `cmd:"" group:"Operate" help:"List, create and revoke the project's keys."`
	Delete   deleteCmd   `cmd:"" group:"Operate" help:"Delete decisions, with their outcomes and raw states, for good."`
	Jobs     jobsCmd     `cmd:"" group:"Operate" help:"Show or cancel a fit, a compile, a check or a deletion."`
	Migrate  migrateCmd  `cmd:"" group:"Operate" help:"Create or update the database's schema."`
	Doctor   doctorCmd   `cmd:"" group:"Operate" help:"Try deduplication, compare-and-swap, deletion and the grants on the database."`
	Backup   backupCmd   `cmd:"" group:"Operate" help:"Write the embedded database to a file, also while it serves."`
	Restore  restoreCmd  `cmd:"" group:"Operate" help:"Take the embedded database back to a backup, but for its keys and deletions."`
	Move     moveCmd     `cmd:"" group:"Operate" help:"Copy the embedded database to a ClickHouse server, and then remove it."`
	Secret   secretCmd   `cmd:"" group:"Operate" help:"Change the secret that state hashes are keyed with."`
	Spool    spoolCmd    `cmd:"" group:"Operate" help:"Deliver the spool of a gateway that has stopped."`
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

	// Before the flags take their defaults from the environment. Its failure does not hold up --help.
	unreadable := loadSecretFiles()
	parser, err := kong.New(new(cli),
		kong.Name("trimset"),
		kong.Description("A gateway that relays, gates and records the answers of a decision model."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if err != nil {
		return err
	}
	command, err := parser.Parse(os.Args[1:])
	if unreadable != nil {
		return unreadable
	}
	if err != nil {
		return fmt.Errorf("%w (see trimset --help)", err)
	}
	// A command with apiFlags needs its client.
	if c, ok := command.Selected().Target.Addr().Interface().(interface{ connect() error }); ok {
		if err := c.connect(); err != nil {
			return err
		}
	}
	return command.Run()
}
