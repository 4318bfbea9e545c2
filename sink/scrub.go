package sink

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/renameio/v2"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/spool"
	"trimset.dev/trimset/sink/tombstone"
)

const (
	scrubInterval  = 2 * time.Second
	scrubTimeout   = 3 * time.Second
	expiryInterval = time.Hour
	forgetPoll     = 250 * time.Millisecond

	// spoolWait is how long before its refusal a record that cannot be read is taken to have been made.
	spoolWait = 24 * time.Hour
)

// scrub takes the rows that tombstones cover, or that have expired, out of the file of rejects.
// With no such file it does not touch the database.
func (s *Sink) scrub(ctx context.Context) {
	s.scrubbed = time.Now()
	info, err := os.Stat(s.refusedFile.path)
	if err != nil || info.Size() == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, scrubTimeout)
	defer cancel()
	graves, err := s.guard.Current(ctx)
	if err != nil {
		return // an outage is logged by delivery
	}
	var retentions Retentions
	if s.retentions != nil && time.Since(s.expired) > expiryInterval {
		if all, err := s.retentions(ctx); err == nil {
			retentions, s.expired = all, time.Now()
		}
	}
	if retentions == nil && s.refusedFile.clean == (refusedState{graves, info.Size()}) {
		return
	}
	kept, covered, err := uncovered(s.refusedFile.path, graves, retentions)
	if err == nil && covered {
		err = renameio.WriteFile(s.refusedFile.path, kept, 0o600, renameio.WithTempDir(filepath.Dir(s.refusedFile.path)))
	}
	if err != nil {
		s.log.Error("cannot remove deleted or expired rows from the refused ones", zap.Error(err))
		return
	}
	s.refusedFile.clean = refusedState{graves, int64(len(kept))}
}

// uncovered returns the lines of a file of rejects that may stay, and whether there are others.
func uncovered(path string, graves *tombstone.Set, retentions Retentions) (kept []byte, covered bool, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	var r row.Record
	for line := range bytes.Lines(text) {
		var l refusedLine
		var gone bool
		if json.Unmarshal(line, &l) == nil && r.Decode(l.Record) == nil {
			gone = r.HasCall() && graves.Covers(&r.Call) ||
				r.Kind == row.KindDefinition && graves.Wiped(r.Definition.Project, l.Time) ||
				retentions.expired(&r, l.Time)
		} else {
			// Nothing says whose it is, so any deletion may be of it.
			gone = graves.AnySince(l.Time.Add(-spoolWait)) || retentions.expired(nil, l.Time)
		}
		if !gone {
			kept = append(kept, line...)
		}
	}
	return kept, len(kept) < len(text), nil
}

// AwaitForgotten returns once the Sink that runs on dir has removed every record
// that it holds now, and the refused rows that graves cover.
func AwaitForgotten(ctx context.Context, dir string, graves *tombstone.Set) error {
	segments, err := spool.Written(dir)
	for err == nil {
		segments = slices.DeleteFunc(segments, func(path string) bool {
			_, err := os.Stat(path)
			return errors.Is(err, fs.ErrNotExist)
		})
		if len(segments) == 0 {
			if _, covered, err := uncovered(filepath.Join(dir, refusedName), graves, nil); !covered {
				return err
			}
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(forgetPoll):
		}
	}
	return err
}
