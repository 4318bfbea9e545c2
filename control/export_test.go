package control

import "trimset.dev/trimset/control/internal/services"

// Services lets a test run only the background work that it is about.
func (p *Plane) Services() *services.Services { return p.services }
