package main

// These methods are kong's hooks for what --help says beyond a command's one line and its flags.

const tableHelp = `
A file is CSV (with commas, semicolons, tabs or bars), JSON (an object on each line, or one array) or Parquet, and may be gzipped.
Text is UTF-8, or UTF-16 with a byte order mark. Titles above the header, empty rows, padding and an index column make no difference.
In the names of columns, neither does letter case, or a space or - for _.

The label's column is label, y_true, truth, actual, gold, expected or the like, or else target, y, class or outcome. A label is one of these:

	yes or no   true, yes, y, t, 1 or false, no, n, f, 0, or a spreadsheet's WAHR or FAUX
	an option   in any letter case if only one option fits, or its index
	a level     its index from 0, its text, or the name of its column
	one-hot     columns such as label_cat and label_dog, or a list such as [0, 1]
	none        an empty cell, NA, NaN, None or null

A date is 2026-03-14, 14.03.2026, 3/14/26, 14 Mar 2026 or March 14, 2026, with an optional time and offset. It may also be a spreadsheet's day count, or Unix seconds or milliseconds.
A reference that a spreadsheet has rounded, such as 1.23E+11, is refused.

A file may have 20 million rows, 10,000 columns and 4 GiB once unzipped, and a row of text 1 MiB.
It is copied to TMPDIR and sorted there, which takes about 150 bytes more for each row, and for each stored row that it is compared with.
A 503 or a refused connection is retried for a minute.
`

func (*importCmd) Help() string {
	return tableHelp + `
The answers are one of these:

	P(yes)         p, prob, y_prob, y_score or score
	a column each  cat, prob_cat, .pred_cat, cat_score or P(cat)
	numbered       prob_0, LABEL_0 or [0.9, 0.1], which --options names
	one cell       {"cat": 0.9}, a list of {label, score}, or labels beside scores
	a pick         predicted and confidence; the other options share the rest equally
	a reply        in any format that the proxy reads; refusals are left out

A probability is 0.87, 0,87, 8.7E-1 or 87%. A row must add up to 1 within its rounding, and all rows must have the same options. A file may name 20 models.
The columns session_id and cost are read as session and cost_usd.
All rows have a time or none has, and one that is older than the project's retention stops the import.

If the gateway does not know the question and there is no --definition, it is made from the file: yes or no for one probability or the two columns of no and yes, and otherwise a choice.

Rows are compared with earlier imports to 15 significant digits, and a row with no time equals a stored one of any time. Of five equal rows, two are added if three are stored.
Tags and sessions are not added to stored rows: withdraw their batch first. The records have the format direct and the model_requested import, and their labels are dated 1970.`
}

func (*outcomesImportCmd) Help() string {
	return tableHelp + `
A row with both a decision_id and a reference uses the id, unless you name only the other column. A reference is tried in both Unicode normal forms.
Rows with no label are passed over, and those that match no decision are held for 30 days. If the gateway rejects a row, the others are kept and the exit status is 1.

Importing a file again adds nothing. A label that has changed since the last import corrects it, even with the same date, and otherwise the latest date counts.
Two rows that give one reference different labels must have different dates.`
}

func (*questionsAttachCmd) Help() string {
	return `The rows keep their ids and their batch, so a withdrawal still takes them back. A policy of the file's question gates no live call, and stays listed until you retire it.
If the live question already has imports by that model, the move is refused, since no row may count twice. Import the file under that question's id instead.`
}

func (*compileCmd) Help() string {
	return `With neither --alpha nor costs, the target is the question's saved one. A compile does not save its target, and a saved "by" stays until you set target.by=null.

If the labels do not suffice, it exits with status 1. It says how many would meet the target four times in five, or that none would, and names the tightest α that these labels certify.
Ctrl-C ends only the wait for the job.`
}

func (*refitCmd) Help() string {
	return `The target is saved even if the labels do not yet suffice. --alpha or costs replace it, and the other flags amend it.

A refit proposes a policy that automates more than the active one and those that wait for approval, and rejects its own earlier proposal. Otherwise it prints the reason, and exits with status 0.
A proposal that you reject or roll back does not return until the labels allow a wider one. One for a cost target is made when its rules differ, and is never activated by itself.`
}

func (*gateCmd) Help() string {
	return `Results are flushed whenever the input pauses, so a program can ask a line at a time. A line has these members:

	question       the question's name
	p              P(yes), or in its place one of the next two
	probabilities  a list in the question's order
	answer         the model's answer in any vendor's format, rescaled if it was rounded
	model_served   without it the reason is model_unknown
	decision_id    optional, for a repeatable audit draw
	question_def   the definition, which a family needs and which detects a rewording
	tags           optional, for a policy with segments

A result has action, label, source, reason, policy_version, policy_fingerprint, decision_id, audit and scalar.

A line may have 8 MiB, and a bundle 256 MiB. Invalid probabilities get the default action. A line that cannot be read stops the command, after the results before it.`
}

func (*sqlCmd) Help() string {
	return `With no URL, folder or DSN it reads the default data folder, or if that has no database and there is a key, asks the gateway on this machine.
An embedded database that is not running is started for the query. The statement cannot have a FORMAT clause, nor SETTINGS unless it goes to a gateway.

In CSV a null is an empty cell, and a text that starts like a formula gets an apostrophe in front, so that a spreadsheet does not run it.

ClickHouse formats results only over HTTP, so with a clickhouse:// DSN the server's HTTP port is used. If that is closed or mapped to another number, give an http:// or https:// DSN.`
}

func (*restoreCmd) Help() string {
	return `A serving gateway relays from its snapshot while the tables are exchanged. A folder that has none of the backup's projects is replaced whole, and its gateway must be stopped.

With --replace, jobs, alerts and batches go back too, though a withdrawn batch stays withdrawn. Later policies stay listed as retired or rejected.
The secret, the undelivered spool, a newer project's keys and settings, and store_raw_state if it is off, stay as they are now.`
}

func (*moveCmd) Help() string {
	return `It delivers the spool, makes the schema, copies the tables through the server's HTTP port, and checks that all decisions arrived.
It refuses a database that has projects of its own, and no gateway starts on the new one until the move has finished.
On a cluster the hourly counts are made afresh, so they lose the decisions that have expired.`
}

func (*spoolDrainCmd) Help() string {
	return `The rows go to the DSN, else to the embedded database in --data-dir, else to the one beside the spool, else to the default one.
Deleted references are recognised with TRIMSET_SECRET, or the file secret in the data folder. The command refuses to start with any other secret than theirs.`
}

func (*demoCmd) Help() string {
	return `It runs on free ports and in a temporary folder, which it removes. Of your settings it uses only TRIMSET_ENGINE.
All its data is made up, and has the tag data=synthetic. The cases are seeded and the decision ids are not, so the figures vary a little.`
}

func (*mockCmd) Help() string {
	return `The same call always gets the same reply, which says nothing about the text of its state or about any real model.
It answers on the decision paths of every host, in OpenAI's format on /v1/decisions and /decisions, and serves /v1/models, /metrics and /health.

The file of --replay has a column p, or one for each option or level, and up to 20 million cells.
The state "row 2" or {"row": 2} gets that row, counted from 1. Any other state gets the next row.`
}
