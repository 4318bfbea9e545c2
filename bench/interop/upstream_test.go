package interop

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzhttp"

	"trimset.dev/trimset/bench/mock"
)

// modelKey is the vendor's key, which each client holds and the model demands.
const modelKey = "dummy-key"

// An upstream is the stand-in model as a vendor would host it, with compressed
// replies. It remembers its calls, and can be made to fail.
type upstream struct {
	url string

	mu    sync.Mutex
	fault http.HandlerFunc // answers in the model's place, unless nil
	calls []exchange
}

type exchange struct {
	header http.Header
	reply  []byte
}

func startUpstream(t *testing.T) *upstream {
	t.Helper()
	u, model := &upstream{}, standIn(mock.Settings{Key: modelKey})
	compress, err := gzhttp.NewWrapper(gzhttp.MinSize(1))
	check(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.mu.Lock()
		if fault := u.fault; fault != nil {
			u.calls = append(u.calls, exchange{header: r.Header})
			u.mu.Unlock()
			fault(w, r)
			return
		}
		defer u.mu.Unlock()
		reply := httptest.NewRecorder()
		model(reply, r)
		u.calls = append(u.calls, exchange{r.Header, reply.Body.Bytes()})
		compress(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
			w.WriteHeader(reply.Code)
			_, _ = w.Write(reply.Body.Bytes())
		}))(w, r)
	}))
	t.Cleanup(server.Close)
	u.url = server.URL
	return u
}

// reset sets the fault, and returns the calls since the last reset.
func (u *upstream) reset(fault http.HandlerFunc) (calls []exchange) {
	u.mu.Lock()
	defer u.mu.Unlock()
	calls, u.calls, u.fault = u.calls, nil, fault
	return calls
}

func standIn(s mock.Settings) http.HandlerFunc {
	model, err := mock.New(s)
	if err != nil {
		panic(err)
	}
	return model.Handler().ServeHTTP
}

// breakOff sends less than it promises.
func breakOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "2")
	_, _ = io.WriteString(w, "{")
}

// hang waits until the gateway gives up, which a server notices only once it
// has read the request.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}
