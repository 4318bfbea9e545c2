// Package channel sends messages to the webhooks, Slack channels and mailboxes
// that the operator defined. Its errors never hold an address or a secret.
package channel

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/mail"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	envPrefix     = "TRIMSET_ALERT_"
	minKeyBytes   = 16
	maxRecipients = 50
)

// A Kind is how a channel is spoken to.
type Kind string

// The kinds.
const (
	Webhook Kind = "webhook"
	Slack   Kind = "slack"
	Email   Kind = "email"
)

// A Channel is one destination. It is safe for concurrent use.
type Channel struct {
	Name     string
	Kind     Kind
	Projects []string // names or ids of those that may use it; empty for all

	url      *url.URL
	signer   *webhooks.Webhook
	password string
	from     *mail.Address
	to       []*mail.Address
	roots    *x509.CertPool // nil for the system's
	client   *http.Client
	gone     atomic.Bool // the server has answered 410
}

var envName = regexp.MustCompile(`^` + envPrefix + `([A-Za-z0-9_]{1,64}?)_(KIND|URL|SECRET|FROM|TO|CA_FILE|PROJECTS)$`)

// FromEnv reads the TRIMSET_ALERT_<NAME>_* variables, and returns the channels
// in order of name.
func FromEnv(environ []string) ([]*Channel, error) {
	byName := make(map[string]map[string]string)
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		if !strings.HasPrefix(variable, envPrefix) || value == "" {
			continue
		}
		match := envName.FindStringSubmatch(variable)
		if match == nil {
			return nil, fmt.Errorf("%s: want %s<NAME>_ and KIND, URL, SECRET, FROM, TO, CA_FILE or PROJECTS", variable, envPrefix)
		}
		name := strings.ToLower(match[1])
		if byName[name] == nil {
			byName[name] = make(map[string]string)
		}
		byName[name][match[2]] = value
	}

	var channels []*Channel
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := &Channel{Name: name}
		// In this order, since what a variable may hold depends on those before it.
		for _, field := range []string{"KIND", "URL", "SECRET", "FROM", "TO", "CA_FILE", "PROJECTS"} {
			if err := c.set(field, byName[name][field]); err != nil {
				return nil, fmt.Errorf("%s%s_%s: %w", envPrefix, strings.ToUpper(name), field, err)
			}
		}
		channels = append(channels, c)
	}
	return channels, nil
}

// set reads one variable, which is empty if unset. Its errors never repeat a value.
func (c *Channel) set(field, value string) error {
	switch field {
	case "KIND":
		c.Kind = Kind(value)
		if c.Kind != Webhook && c.Kind != Slack && c.Kind != Email {
			return fmt.Errorf("want %s, %s or %s", Webhook, Slack, Email)
		}
	case "URL":
		return c.setURL(value)
	case "SECRET":
		return c.setSecret(value)
	case "FROM", "TO":
		return c.setAddresses(field, value)
	case "CA_FILE":
		return c.setRoots(value)
	case "PROJECTS":
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				c.Projects = append(c.Projects, item)
			}
		}
		if value != "" && len(c.Projects) == 0 {
			return errors.New("want names or ids of projects, separated by commas")
		}
	}
	return nil
}

func (c *Channel) setURL(value string) error {
	u, err := url.Parse(value)
	sound := err == nil && u.Hostname() != "" && u.Fragment == ""
	if sound && u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		sound = err == nil && port != 0
	}
	if c.Kind != Email {
		if !sound || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("want http:// or https:// and a host")
		}
	} else if !sound || u.Scheme != "smtp" && u.Scheme != "smtps" || len(u.Path) > 1 || u.RawQuery != "" {
		return errors.New("want smtp:// or smtps://, then [USER[:PASSWORD]@]HOST[:PORT], with the password percent-encoded")
	}
	c.url = u
	return nil
}

func (c *Channel) setSecret(value string) error {
	switch c.Kind {
	case Webhook:
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(value, "whsec_"))
		if err != nil || len(key) < minKeyBytes {
			return fmt.Errorf("want whsec_ and %d or more random bytes in base64, as from openssl rand -base64 32", minKeyBytes)
		}
		c.signer, err = webhooks.NewWebhookRaw(key)
		return err
	case Email:
		inURL, _ := c.url.User.Password()
		c.password = value + inURL
		if value != "" && inURL != "" {
			return errors.New("the URL has a password already")
		}
		if (c.password == "") != (c.url.User.Username() == "") {
			return errors.New("a user in the URL needs a password, and a password needs a user")
		}
	case Slack:
		if value != "" {
			return errors.New("a slack channel has no secret but its URL")
		}
	}
	return nil
}

func (c *Channel) setAddresses(field, value string) (err error) {
	switch {
	case c.Kind != Email:
		if value != "" {
			return errors.New("only an email channel takes this")
		}
	case field == "FROM":
		if c.from, err = mail.ParseAddress(value); err != nil {
			return errors.New("want one address, such as trimset@example.com")
		}
	default:
		c.to, err = mail.ParseAddressList(value)
		if err != nil || len(c.to) == 0 || len(c.to) > maxRecipients {
			return fmt.Errorf("want 1 to %d addresses, separated by commas", maxRecipients)
		}
	}
	return nil
}

func (c *Channel) setRoots(path string) error {
	if path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return errors.Unwrap(err)
		}
		if c.roots, err = x509.SystemCertPool(); err != nil {
			return err
		}
		if !c.roots.AppendCertsFromPEM(pem) {
			return errors.New("the file holds no PEM certificate")
		}
	}
	c.client = newClient(c.roots)
	return nil
}
