// This is the driver for openai-go. The Go test writes one order to its standard
// input, and reads what came of it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

type order struct {
	BaseURL, Key, Call, State string
	Headers                   map[string]string
}

func main() {
	var o order
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		log.Fatal(err)
	}
	if !strings.HasPrefix(o.BaseURL, "http://127.0.0.1:") {
		log.Fatal("the base URL is not on loopback")
	}
	options := []option.RequestOption{option.WithBaseURL(o.BaseURL), option.WithAPIKey(o.Key)}
	for name, value := range o.Headers {
		options = append(options, option.WithHeader(name, value))
	}

	outcome, err := obey(context.Background(), openai.NewClient(options...), o)
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		outcome = object{"error": object{"type": "openai.Error", "status": refusal.StatusCode, "message": refusal.Message}}
	} else if err != nil {
		outcome = object{"error": object{"type": fmt.Sprintf("%T", err), "message": err.Error()}}
	}
	if err := json.NewEncoder(os.Stdout).Encode(outcome); err != nil {
		log.Fatal(err)
	}
}

func obey(ctx context.Context, client openai.Client, o order) (object, error) {
	switch o.Call {
	case "ask":
		var response *http.Response
		decision, err := client.Decisions.New(ctx, request(o.State), option.WithResponseInto(&response))
		if err != nil {
			return nil, err
		}
		headers := object{}
		for name := range response.Header {
			headers[strings.ToLower(name)] = response.Header.Get(name)
		}
		return object{"result": decisionObject(decision), "headers": headers}, nil
	case "models":
		page, err := client.Models.List(ctx)
		if err != nil {
			return nil, err
		}
		return object{"result": each(page.Data, modelObject)}, nil
	case "unrelayed":
		_, err := client.Files.List(ctx, openai.FileListParams{})
		return nil, err
	}
	return nil, fmt.Errorf("no call is named %q", o.Call)
}

func request(state string) openai.DecisionNewParams {
	team := openai.DecisionNewParamsQuestionChoice{
		Name: openai.String("team"),
		Choices: []openai.DecisionNewParamsQuestionChoiceChoice{
			{Value: choiceValue("billing"), Description: openai.String("Payments")},
			{Value: choiceValue("tech")},
		},
	}
	team.Instructions.OfString = openai.String("Which team?")

	var urgent openai.DecisionNewParamsQuestionPredicate // A name is optional.
	urgent.Instructions.OfString = openai.String("Is it urgent?")

	anger := openai.DecisionNewParamsQuestionScore{
		Name:   openai.String("anger"),
		Levels: []openai.DecisionNewParamsQuestionScoreLevel{{Label: "calm"}, {Label: "furious"}},
	}
	anger.Instructions.OfString = openai.String("How angry?")

	return openai.DecisionNewParams{
		Model:     "gpt-6-luna",
		Input:     openai.DecisionNewParamsInputUnion{OfString: openai.String(state)},
		Questions: []openai.DecisionNewParamsQuestionUnion{{OfChoice: &team}, {OfPredicate: &urgent}, {OfScore: &anger}},
	}
}

func choiceValue(s string) openai.DecisionNewParamsQuestionChoiceChoiceValueUnion {
	return openai.DecisionNewParamsQuestionChoiceChoiceValueUnion{OfString: openai.String(s)}
}
