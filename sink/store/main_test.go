package store

import (
	"testing"

	"trimset.dev/trimset/sink/chtest"
)

func TestMain(m *testing.M) { chtest.MainReusing(m) }
