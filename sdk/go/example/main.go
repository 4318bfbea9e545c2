// Command example calls the model directly, gates the answer in process, and logs the call.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	trimset "trimset.dev/trimset/sdk/go"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ts, err := trimset.New(os.Getenv("TRIMSET_URL"), os.Getenv("TRIMSET_KEY"), trimset.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ts.Close()) }() // It says if anything was left undelivered.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = ts.WaitForPolicies(ctx) // Without them, the verdict is the default.

	request := []byte(`{"state": "Refund order 7", "questions": {"fraud": {"type": "noul", "instructions": "Is this fraud?"}}}`)
	response, err := http.Post(os.Getenv("MODEL_URL")+"/v1/systemone", "application/json", bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}

	verdicts, err := ts.Decide(trimset.Exchange{Request: request, Response: body, ExternalRef: "refund-7"})
	if err != nil {
		return err
	}
	fmt.Println(verdicts["fraud"].Action)
	return nil
}
