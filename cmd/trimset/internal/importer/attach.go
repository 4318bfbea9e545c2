package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch"
)

// Attached is an attachment, with what to do next.
type Attached struct {
	batch.Attachment
	question, flags string
}

// Explain finds out how to compile the question that rows were attached to.
func Explain(ctx context.Context, api *client.Client, done batch.Attachment) (*Attached, error) {
	q, err := gateway{api}.Question(ctx, done.To)
	if err != nil {
		return nil, fmt.Errorf("the rows were attached, but reading their question failed: %w", err)
	}
	a := &Attached{Attachment: done, question: done.To, flags: missingFlags(q)}
	name := *cmp.Or(q.Name, &done.To)
	if named, err := (gateway{api}).Question(ctx, name); err == nil && (named.Definition.ID() == done.To || named.Definition.ID() == q.Definition.FamilyID()) {
		a.question = name
	}
	return a, nil
}

// Print writes it for people.
func (a *Attached) Print(w io.Writer) error {
	_, err := fmt.Fprintf(w, "%s moved to %s, with their labels. No policy or setting went with them.\n%s",
		rows(int(a.Decisions)), a.To, nextStep(a.question, a.Models, a.flags))
	return err
}
