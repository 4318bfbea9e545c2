package proxy

import "context"

// TakeAllScratch stands for other calls that use all the scratch space until release.
func (s *Server) TakeAllScratch() (release func()) {
	_ = s.memory.scratch.Acquire(context.Background(), s.memory.scratchSize)
	return func() { s.memory.scratch.Release(s.memory.scratchSize) }
}
