package importer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// maxRevisions is what three digits can number.
const maxRevisions = 1000

// A subject stands for all that an outcome says except its label.
type subject [12]byte

func subjectOf(question, target, source string, observedAt time.Time) subject {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %d", question, target, source, observedAt.UnixMicro()))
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

// latestRevisions yields each of the subjects that has a revision, with the latest. It sorts them.
func latestRevisions(ctx context.Context, api *client.Client, subjects []subject, yield func(subject, revision)) error {
	type reply struct {
		IDs []string `json:"outcome_ids"`
	}
	slices.SortFunc(subjects, func(a, b subject) int { return slices.Compare(a[:], b[:]) })
	for neighbours := range slices.Chunk(subjects, batch.MaxPrefixes) {
		var request batch.LatestRequest
		for _, s := range neighbours {
			request.Prefixes = append(request.Prefixes, s.prefix())
		}
		found, err := post[reply](ctx, api, "/v1/admin/outcomes:latest", request)
		if err != nil {
			return err
		}
		for _, id := range found.IDs {
			if about, r, ok := parseOutcomeID(id); ok {
				yield(about, r)
			}
		}
	}
	return nil
}
