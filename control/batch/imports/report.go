package imports

import (
	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch"
)

// A Report says what became of a file's rows.
type Report struct {
	DryRun     bool `json:"dry_run"`
	Rows       int  `json:"rows"`
	Matched    int  `json:"matched"`
	Held       int  `json:"held"`
	Duplicates int  `json:"duplicates"` // of an earlier import or an earlier row
	Rejected   int  `json:"rejected"`
	Undated    int  `json:"undated"` // rows that were given the time of the import

	Unmatched []Unmatched `json:"unmatched"`
	Unlisted  int         `json:"unlisted"` // unmatched rows past MaxListed

	Unlabeled int             `json:"unlabeled"` // rows that were passed over, and are not among Rows
	Warnings  []string        `json:"warnings"`
	Reading   dataset.Reading `json:"reading"`

	Batch *batch.Batch `json:"batch"` // nil if nothing was added

	Unit string `json:"-"` // what a Line counts
}

// Unmatched is a row that labels no decision.
type Unmatched struct {
	Line      int    `json:"line"`
	Reference string `json:"reference"` // or the decision id
	Status    string `json:"status"`
	Message   string `json:"message,omitempty"` // why it was rejected
}
