// Package apikey makes and recognises trimset's keys. A key is a prefix that
// names its scope, then 32 random base62 characters.
package apikey

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"math/big"
	"strings"
)

// A Scope says what a key may call.
type Scope string

// The scopes.
const (
	Proxy  Scope = "proxy"
	Ingest Scope = "ingest"
	Review Scope = "review"
	Read   Scope = "read"
	Admin  Scope = "admin"
)

const (
	prefixLen = len("tsp_")
	secretLen = 32
)

// New returns a fresh key of the scope.
func New(scope Scope) string {
	keyspace := new(big.Int).Exp(big.NewInt(62), big.NewInt(secretLen), nil)
	n, err := rand.Int(rand.Reader, keyspace)
	if err != nil {
		panic(err) // crypto/rand's own reader does not fail
	}
	secret := n.Text(62)
	letter := scope[:1]
	if scope == Read {
		letter = "q" // for query, since Review has the r
	}
	return "ts" + string(letter) + "_" + strings.Repeat("0", secretLen-len(secret)) + secret
}

// ScopeOf returns the scope of key, or false if it is not shaped like a key.
func ScopeOf(key []byte) (Scope, bool) {
	if len(key) != prefixLen+secretLen {
		return "", false
	}
	for _, c := range key[prefixLen:] {
		if c-'0' > 9 && c|0x20-'a' > 'z'-'a' {
			return "", false
		}
	}
	return scopeOfPrefix(key)
}

// Hash returns what stands for a key wherever it is kept or looked up. Keys hold
// 190 random bits, so a fast hash is enough.
func Hash(key []byte) [sha256.Size]byte { return sha256.Sum256(key) }

// Resembles reports whether text begins as a key does. A mistyped key is still
// a secret, and must not be passed on.
func Resembles(text []byte) bool {
	_, ok := scopeOfPrefix(text)
	return ok
}

// Within reports whether a key stands anywhere in text.
func Within(text []byte) bool {
	for len(text) >= prefixLen+secretLen {
		start := bytes.IndexByte(text[prefixLen-1:len(text)-secretLen], '_')
		if start < 0 {
			break
		}
		if _, ok := ScopeOf(text[start:][:prefixLen+secretLen]); ok {
			return true
		}
		text = text[start+1:]
	}
	return false
}

func scopeOfPrefix(text []byte) (Scope, bool) {
	switch string(text[:min(prefixLen, len(text))]) {
	case "tsp_":
		return Proxy, true
	case "tsi_":
		return Ingest, true
	case "tsr_":
		return Review, true
	case "tsq_":
		return Read, true
	case "tsa_":
		return Admin, true
	}
	return "", false
}
