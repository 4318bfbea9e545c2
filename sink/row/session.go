package row

import (
	"crypto/sha256"
	"fmt"
)

// HashedSession returns what is stored for a session that is too long, or is not UTF-8.
func HashedSession(session []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(session)) }
