package sink

import (
	"errors"
	"os"
	"time"

	"github.com/goccy/go-json"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/tombstone"
)

const (
	refusedName     = "refused.jsonl"
	maxRefusedBytes = 64 << 20
)

// A reject is a row that ClickHouse refused, or, with no table, a record that
// could not be decoded.
type reject struct {
	source
	table string
	err   error
}

// A refusedFile is the file of rejects. When it is full it keeps the earliest.
type refusedFile struct {
	path  string
	limit int64
	clean refusedState // in which it last held nothing that a tombstone covers
}

type refusedState struct {
	graves *tombstone.Set
	size   int64
}

type refusedLine struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Table   string    `json:"table,omitempty"`
	Error   string    `json:"error"`
	Index   int       `json:"index"`
	Record  []byte    `json:"record"`
}

func (s *Sink) keepRefused(rejects []reject) {
	if len(rejects) == 0 {
		return
	}
	kept, err := s.refusedFile.write(rejects)
	s.log.Error("rows could not be stored", zap.Int("rows", len(rejects)), zap.String("table", rejects[0].table),
		zap.NamedError("cause", withoutValues(rejects[0].err)),
		zap.Int("kept", kept), zap.String("file", s.refusedFile.path), zap.Error(err))
}

// write appends and syncs those of rejects that fit, and says how many did.
func (a refusedFile) write(rejects []reject) (kept int, err error) {
	f, err := os.OpenFile(a.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Sync(), f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	room := a.limit - info.Size()
	for _, r := range rejects {
		if int64(len(r.record)) > room {
			continue
		}
		line, err := json.Marshal(refusedLine{1, time.Now().UTC(), r.table, r.err.Error(), r.index, r.record})
		if err != nil {
			return kept, err
		}
		line = append(line, '\n')
		if int64(len(line)) > room {
			continue
		}
		if _, err := f.Write(line); err != nil {
			return kept, err
		}
		room -= int64(len(line))
		kept++
	}
	return kept, nil
}
