package imports

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// maxRevisions is what three digits can number.
const maxRevisions = 1000

// A subject stands for all that an outcome says except its label.
type subject [12]byte

func subjectOf(question, target, source string, observedAt time.Time) subject {
	text := append(strconv.AppendQuote(make([]byte, 0, 128), question), ' ')
	text = append(append(strconv.AppendQuote(text, target), ' '), source...)
	sum := sha256.Sum256(strconv.AppendInt(append(text, ' '), observedAt.UnixMicro(), 10))
	return subject(sum[:])
}

func (s subject) prefix() string { return store.ImportedOutcomePrefix + hex.EncodeToString(s[:]) + "-" }

// A checksum stands for a label, and 0 for none.
type checksum uint32

func checksumOf(l wire.Label) checksum {
	if l.IsZero() {
		return 0
	}
	return checksum(crc32.ChecksumIEEE([]byte(l.JSON())))
}

// A revision is one of the labels that imports have given a subject. A withdrawal leaves gaps in their numbers.
type revision struct {
	label  checksum
	number int16
}

// outcomeID sorts by revision within a subject. Ids break a tie of times, so a
// corrected label wins even if its date is unchanged.
func (r revision) outcomeID(about subject) string {
	return fmt.Sprintf("%s%03d-%08x", about.prefix(), r.number, r.label)
}

// parseOutcomeID undoes outcomeID.
func parseOutcomeID(id string) (about subject, r revision, ok bool) {
	parts := strings.Split(strings.TrimPrefix(id, store.ImportedOutcomePrefix), "-")
	if len(parts) != 3 {
		return about, r, false
	}
	// What cannot be read does not spell the id again.
	hash, _ := hex.DecodeString(parts[0])
	number, _ := strconv.ParseUint(parts[1], 10, 15)
	label, _ := strconv.ParseUint(parts[2], 16, 32)
	copy(about[:], hash)
	r = revision{checksum(label), int16(number)}
	return about, r, r.outcomeID(about) == id
}

// latestRevisions returns that of each of some subjects that has any. Neighbours are cheap to ask for together.
func latestRevisions(ctx context.Context, gateway Gateway, claims []claim) (map[subject]revision, error) {
	var request batch.LatestRequest
	for _, c := range claims {
		request.Prefixes = append(request.Prefixes, c.subject.prefix())
	}
	found, err := gateway.LatestOutcomes(ctx, request)
	latest := make(map[subject]revision, len(found))
	for _, id := range found {
		if about, r, ok := parseOutcomeID(id); ok {
			latest[about] = r
		}
	}
	return latest, err
}
