package query

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
)

const (
	// A Grid ends at either of these.
	maxGridRows  = 1000
	maxGridBytes = 2 << 20

	// gridFormat has a line for each row, since a value's own line feeds are escaped.
	gridFormat = "JSONCompactStringsEachRowWithNamesAndTypes"
)

var (
	errFormat   = &Error{http.StatusBadRequest, 36, "BAD_ARGUMENTS", "leave out the FORMAT clause, since the result is shown as a table"}
	errBrokeOff = &Error{http.StatusBadRequest, 36, "BAD_ARGUMENTS", "the query failed after its first rows; /sql gives the cause"}
)

// A Grid is the start of a result, with each value as text.
type Grid struct {
	Names, Types []string
	Rows         [][]string
	Cut          bool // the result has more
}

// Grid is Query for a person to read. It ends the query once it has all that a Grid holds.
func (r *Reader) Grid(ctx context.Context, project uuid.UUID, statement string) (*Grid, error) {
	// The server's max_result_rows would cut a subquery's rows too, and so change the result.
	reply, err := r.Query(ctx, Request{Project: project, Statement: statement, Params: url.Values{
		"default_format": {gridFormat}, "http_write_exception_in_output_format": {"0"}, "output_format_json_validate_utf8": {"1"},
	}})
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text := &io.LimitedReader{R: reply.Body, N: maxGridBytes}
	switch {
	case reply.StatusCode != http.StatusOK:
		message, err := io.ReadAll(text)
		if err != nil {
			return nil, fmt.Errorf("read the database's reply: %w", err)
		}
		return nil, serverError(reply, string(message))
	case reply.Header.Get("X-ClickHouse-Format") != gridFormat:
		return nil, errFormat
	}
	return readGrid(text)
}

func readGrid(text *io.LimitedReader) (*Grid, error) {
	g := new(Grid)
	for lines := bufio.NewReader(text); ; {
		line, err := lines.ReadBytes('\n')
		var cells []string
		switch {
		case errors.Is(err, io.EOF) && (text.N == 0 || len(line) == 0):
			g.Cut = text.N == 0
			return g, nil
		case err != nil:
			return nil, errBrokeOff
		case len(bytes.TrimSpace(line)) == 0: // before the totals
		case json.Unmarshal(line, &cells) != nil:
			return nil, errBrokeOff
		case g.Names == nil:
			g.Names = cells
		case g.Types == nil:
			g.Types = cells
		case len(g.Rows) == maxGridRows:
			g.Cut = true
			return g, nil
		default:
			g.Rows = append(g.Rows, cells)
		}
	}
}
