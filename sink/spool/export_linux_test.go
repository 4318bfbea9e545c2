package spool

import (
	"os"
	"sync"
)

// StallSyncs makes every sync wait until resume is called. No spool may be
// open when it is called, or when restore is.
func StallSyncs() (resume, restore func()) {
	resumed := make(chan struct{})
	flush = func(f *os.File, mem []byte) error {
		<-resumed
		return flushFile(f, mem)
	}
	return sync.OnceFunc(func() { close(resumed) }), func() { flush = flushFile }
}
