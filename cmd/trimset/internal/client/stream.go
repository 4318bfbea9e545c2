package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	maxLineBytes = 1 << 20
	maxSilence   = 10 * time.Minute
)

// Stream calls each for every line of the reply at path, with its line feed.
// A line is valid until each returns. The reply may take any time as long as
// it keeps coming. One that breaks off is an error, and no part of a line is
// passed on.
func Stream(ctx context.Context, c *Client, path string, filters map[string]string, each func(line []byte) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("nothing came for %v", maxSilence)) })
	defer silence.Stop()

	response, err := c.open(ctx, http.MethodGet, WithQuery(path, queryOf(filters)), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		_, err := c.read(response)
		return err
	}
	lines := bufio.NewReaderSize(response.Body, maxLineBytes)
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case err != nil:
			return fmt.Errorf("the stream from %s broke off (%w); run the command again", c.host, err)
		case line[0] != '{':
			return c.foreign()
		}
		silence.Stop() // A slow consumer is not a silent gateway.
		if err := each(line); err != nil {
			return err
		}
		silence.Reset(maxSilence)
	}
}
