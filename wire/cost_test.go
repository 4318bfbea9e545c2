package wire_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"trimset.dev/trimset/wire"
)

// costlySize is about the size of each of the inputs that are costly to read.
const costlySize = 256 << 10

// repeated returns as many of part as fill costlySize.
func repeated(part string) string { return strings.Repeat(part, costlySize/len(part)) }

func listOf(value string) string { return "[" + repeated(value+",") + "0]" }

// unsorted returns members with distinct keys that are far from sorted.
func unsorted(format string) string {
	var members strings.Builder
	for i := uint32(0); members.Len() < costlySize; i++ {
		fmt.Fprintf(&members, format+",", i*2654435761%(1<<20))
	}
	return "{" + members.String() + `"":0}`
}

// costlyStates each take some step of hashing to its worst.
func costlyStates() map[string]string {
	const levels = wire.MaxDepth - 2
	nest := func(value string) string {
		return strings.Repeat(`{"b":`, levels) + value + strings.Repeat(`,"a":0}`, levels)
	}
	return map[string]string{
		"small integers":        listOf("1"),
		"subnormal numbers":     listOf("5e-324"),
		"numbers that vanish":   listOf("1e-330"),
		"the largest numbers":   listOf("1e308"),
		"numbers that grow":     listOf("1e20"),
		"ties":                  listOf("9007199254740993"),
		"near ties":             listOf("1.00000000000000011102e-300"),
		"long numbers":          listOf("0." + strings.Repeat("7", 800) + "e-310"),
		"one long number":       "0." + repeated("7"),
		"many keys":             unsorted(`"%x":0`),
		"many escaped keys":     unsorted(`"\n%x":0`),
		"keys with one start":   unsorted(`"` + strings.Repeat("k", 500) + `%x":0`),
		"one key many times":    "{" + repeated(`"":0,`) + `"":1}`,
		"a key that is no text": `{"` + repeated("\xff") + `":0}`,
		"a key that grows":      `{"` + repeated("\U0001d160") + `":0}`,
		"many small objects":    listOf(`{"b":0,"a":0}`),
		"a deep string":         nest(`"` + strings.Repeat("x", costlySize/8) + `"`),
		"many deep objects":     listOf(nest("0")),
		"no text":               `"` + repeated("\xff") + `"`,
		"escaped slashes":       `"` + repeated(`\/`) + `"`,
		"combining marks":       `"a` + repeated("\u0301\u0323") + `"`,
		"many strings to join":  listOf("\"e\u0301\""),
	}
}

func withState(state string) []byte {
	return []byte(`{"state":` + state + `,"questions":{"q":{"type":"noul"}}}`)
}

// costlyReplies answer the most questions, the first of which has the most options.
func costlyReplies(tb testing.TB) (map[string]string, []wire.Asked) {
	tb.Helper()
	asked := ask(tb, wire.SystemOne, `{"q":{"options":[`+numbered(wire.MaxOptions, `"%03d"`)+`]},`+
		numbered(wire.MaxQuestions-1, `"%03d":{"type":"noul"}`)+`}`)
	const last = `"998":{"noul":0.25}}}`
	answer := func(members string) string { return `{"answers":{"q":{` + members + `},` + last }
	return map[string]string{
		"unknown names":      `{"answers":{` + repeated(`"xyz":0,`) + last,
		"names out of order": `{"answers":{` + repeated(`"997":0,`) + last,
		"one answer often":   `{"answers":{` + repeated(`"q":0,`) + last,
		"answers often":      `{` + repeated(`"answers":0,`) + `"answers":{` + last,
		"unknown options":    answer(`"probabilities":{` + repeated(`"xyz":0,`) + `"":0}`),
		"options to join":    answer(`"probabilities":{` + repeated("\"e\u0301\":0,") + `"":0}`),
		"unknown values":     answer(`"probabilities":` + listOf(`{"value":true}`)),
		"subnormal numbers":  answer(repeated(`"noul":5e-324,`) + `"":0`),
		"keys that are odd":  answer(repeated("\"\xff\xff\xff\xff\xff\xff\xff\xff\":0,") + `"":0`),
	}, asked
}

// costlyQuestions each end with one of the options "a" and "b".
func costlyQuestions() map[string]string {
	const last = `"z":{"options":["a","b"]}}`
	return map[string]string{
		"one name often":     `{` + repeated(`"z":{},`) + last,
		"one option often":   `{"q":{"criteria":{` + numbered(wire.MaxOptions-1, `"%03d":0`) + "," + repeated(`"254":0,`) + `"254":0}},` + last,
		"too many options":   `{"q":{"criteria":` + unsorted(`"%x":0`) + `},` + last,
		"the most options":   `{` + numbered(300, `"%d":{"options":[`+numbered(wire.MaxOptions, `"%x"`)+`]}`) + `,` + last,
		"too long to define": `{"q":{"type":"noul","instructions":` + listOf("1e20") + `},` + last,
	}
}

// memoryUsed returns how many bytes f allocates, starting with empty pools, and
// how many of those are still in use or in a pool afterwards.
func memoryUsed(f func()) (allocated, kept int) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	f()
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(f)
	return int(after.TotalAlloc - before.TotalAlloc), int(after.HeapAlloc) - int(before.HeapAlloc)
}

// checkScratch allows for the buffers that any body needs, and the tables that
// are made once.
func checkScratch(t *testing.T, body []byte, read func()) {
	t.Helper()
	const fixed = 128 << 10
	read()
	allocated, kept := memoryUsed(read)
	if !raceDetector && allocated > wire.ScratchPerByte*len(body)+fixed || kept > fixed {
		t.Errorf("reading %d bytes allocated %d and kept %d", len(body), allocated, kept)
	}
}

func TestCostlyStates(t *testing.T) {
	key := []byte("key")
	for name, state := range costlyStates() {
		t.Run(name, func(t *testing.T) {
			var r wire.Request
			body, hasher := withState(state), wire.NewStateHasher(key)
			checkScratch(t, body, func() {
				if err := r.ReadAndHash(wire.SystemOne, body, hasher); err != nil {
					t.Fatal(err)
				}
			})
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(plainCanonical(state)))
			if want := mac.Sum(nil); !r.Hashed || !slices.Equal(r.StateHash[:], want) {
				t.Errorf("hash = %x, %v; want %x", r.StateHash, r.Hashed, want)
			}
		})
	}
}

func TestCostlyParts(t *testing.T) {
	for name, member := range map[string]string{
		"a long context":          `"instructions":` + listOf("1"),
		"a large image":           `"images":["` + repeated("A") + `"]`,
		"an asset with many keys": `"assets":{"a":` + unsorted(`"%x":0`) + `}`,
		"many images":             `"images":[` + numbered(wire.MaxParts, `"`+strings.Repeat("A", costlySize/wire.MaxParts)+`%d"`) + `]`,
	} {
		t.Run(name, func(t *testing.T) {
			body, hasher := withState(`0,`+member), wire.NewStateHasher([]byte("key"))
			checkScratch(t, body, func() {
				if err := new(wire.Request).ReadAndHash(wire.SystemOne, body, hasher); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}

func TestCostlyReplies(t *testing.T) {
	replies, asked := costlyReplies(t)
	for name, reply := range replies {
		t.Run(name, func(t *testing.T) {
			var r wire.Reply
			body := []byte(reply)
			checkScratch(t, body, func() {
				if err := r.Read(wire.SystemOne, body, asked); err != nil {
					t.Fatal(err)
				}
			})
			first := slices.IndexFunc(r.Answers, wire.Answer.Valid)
			if first != len(asked)-1 || !slices.Equal(r.Answers[first].Probabilities, []float64{0.25}) {
				t.Errorf("the first valid answer is number %d; want only the last, with 0.25", first)
			}
		})
	}
}

func TestCostlyQuestions(t *testing.T) {
	want := ask(t, wire.SystemOne, `{"z":{"options":["a","b"]}}`)[0].Question.ID()
	for name, questions := range costlyQuestions() {
		t.Run(name, func(t *testing.T) {
			var asked []wire.Asked
			var err error
			raw := []byte(questions)
			allocated, kept := memoryUsed(func() { asked, err = wire.ParseQuestions(wire.SystemOne, raw) })
			if err != nil || asked[len(asked)-1].Question.ID() != want {
				t.Fatalf("the last question is not the one asked: %v", err)
			}
			// A definition's buffer leaves four times its size behind as it grows.
			size := wire.Size(asked)
			if kept > size+128<<10 || !raceDetector && allocated > size+wire.ScratchPerByte*len(raw)+6*wire.MaxDefinitionBytes {
				t.Errorf("%d bytes of questions of size %d allocated %d and kept %d", len(raw), size, allocated, kept)
			}
		})
	}
}

func TestReplyLetsGoOfRoomForManyOptions(t *testing.T) {
	many, one := ask(t, wire.SystemOne, costlyQuestions()["the most options"]), ask(t, wire.SystemOne, `{"q":{"type":"noul"}}`)
	var r wire.Reply
	_, kept := memoryUsed(func() {
		for _, asked := range [][]wire.Asked{many, one} {
			if err := r.Read(wire.SystemOne, []byte(`{"answers":{}}`), asked); err != nil {
				t.Fatal(err)
			}
		}
	})
	if kept > 16<<10 {
		t.Errorf("it keeps %d bytes", kept)
	}
}
