package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"trimset.dev/trimset/wire/injson"
)

var (
	errManyParts = fmt.Errorf("more than %d images and other parts, or more than %d with a name", MaxParts, MaxAssets)
	errLongAsset = fmt.Errorf("an asset's name has more than %d characters", MaxNameLen)
)

// afterState ends what [Request.StateWithParts] returns.
var afterState = []byte("}")

// digestParts finds the SHA-256 of each image or other part of a request. They
// are in the multipart form, and in members such as "assets" and "images".
//
// assets is an object of those that have a name. beforeState is the canonical
// {"assets", "parts", "state"} up to the state. Each is nil if it would have none.
func digestParts(form []Part, members ...[]byte) (assets, beforeState []byte, err error) {
	d := digests{form: form, claimed: make([]bool, len(form))}
	for _, member := range members {
		d.readMember(member)
	}
	for i, part := range form {
		if !d.claimed[i] {
			d.addUnnamed(part.SHA256)
		}
	}
	if d.err != nil || d.count == 0 {
		return nil, nil, d.err
	}
	if d.named == nil {
		return nil, fmt.Appendf(nil, `{"assets":{},"parts":[%s],"state":`, d.unnamed), nil
	}
	assets, err = AppendCanonical(nil, d.named)
	return assets, fmt.Appendf(nil, `{"assets":%s,"parts":[%s],"state":`, assets, d.unnamed), err
}

// digests gathers them as JSON. It takes no more after an error.
type digests struct {
	form    []Part
	claimed []bool // for each of form, whether an entry stands for it

	named        []byte // an object
	unnamed      []byte // the elements of a list
	count, names int
	err          error
	doc          injson.Document
}

// readMember reads an object of entries by name, a list of entries, or one alone.
func (d *digests) readMember(member []byte) {
	switch s := injson.New(member); s.Peek() {
	case 0:
	case '{':
		for more := s.Enter('{'); more && d.err == nil; more = s.Next('}') {
			name := s.Key()
			d.addNamed(name, d.digest(s.Raw()))
		}
	case '[':
		for more := s.Enter('['); more && d.err == nil; more = s.Next(']') {
			d.addUnnamed(d.digest(s.Raw()))
		}
	default:
		d.addUnnamed(d.digest(member))
	}
}

// digest returns the SHA-256 of the part of the form that an entry's "part"
// names, or else of the entry's own canonical form.
func (d *digests) digest(entry []byte) [sha256.Size]byte {
	if len(d.form) > 0 {
		name := textMember(entry, "part")
		i := slices.IndexFunc(d.form, func(p Part) bool { return p.Name == string(name) })
		if name != nil && i >= 0 {
			d.claimed[i] = true
			return d.form[i].SHA256
		}
	}
	hash := sha256.New()
	d.doc.Parse(orNull(entry))
	rest, err := d.doc.AppendCanonical(nil, hashBatch, hash)
	if err != nil {
		d.err = err
	}
	hash.Write(rest)
	return [sha256.Size]byte(hash.Sum(nil))
}

func (d *digests) addNamed(name []byte, sum [sha256.Size]byte) {
	d.count++
	d.names++
	switch {
	case d.count > MaxParts || d.names > MaxAssets:
		d.err = errManyParts
	case longerThan(name, MaxNameLen):
		d.err = errLongAsset
	default:
		d.named = withMember(d.named, string(name), appendDigest(nil, sum))
	}
}

func (d *digests) addUnnamed(sum [sha256.Size]byte) {
	d.count++
	if d.count > MaxParts {
		d.err = errManyParts
		return
	}
	if d.unnamed != nil {
		d.unnamed = append(d.unnamed, ',')
	}
	d.unnamed = appendDigest(d.unnamed, sum)
}

func appendDigest(dst []byte, sum [sha256.Size]byte) []byte {
	return append(hex.AppendEncode(append(dst, '"'), sum[:]), '"')
}

// textMember returns the text of an object's member, or nil if it is no string.
func textMember(object []byte, name string) (text []byte) {
	s := injson.New(object)
	for more := s.Enter('{'); more; more = s.Next('}') {
		if string(s.Key()) == name {
			text = s.Text()
		} else {
			s.Skip()
		}
	}
	return text
}
