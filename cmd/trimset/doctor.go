package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/sink/doctor"
)

// doctorTimeout leaves time for a deletion to wait behind others.
const doctorTimeout = 10 * time.Minute

type doctorCmd struct{ storageFlags }

func (c *doctorCmd) Run(ctx context.Context) (err error) {
	if _, err := c.embeddedAccess(); c.DSN == "" && err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	d, closeDB, err := c.open(ctx, noticeLog())
	if err != nil {
		return err
	}
	defer closeDB()
	for f := range doctor.Examine(ctx, d) {
		verdict := "ok"
		if f.Err != nil {
			verdict, err = "FAILED", errors.New("the database is not fit for trimset as it is")
			f.Detail, _, _ = strings.Cut(f.Err.Error(), "\n")
		}
		fmt.Printf("%-6s  %-16s  %s\n", verdict, f.Name, display.Text(f.Detail))
	}
	return err
}
