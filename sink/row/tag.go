package row

import "trimset.dev/trimset/wire"

// IsTagKey reports whether key matches [A-Za-z0-9_.-]{1,64}.
func IsTagKey(key string) bool {
	for _, c := range []byte(key) {
		if c|0x20-'a' > 'z'-'a' && c-'0' > 9 && c != '_' && c != '.' && c != '-' {
			return false
		}
	}
	return len(key) > 0 && len(key) <= wire.MaxTagKeyLen
}
