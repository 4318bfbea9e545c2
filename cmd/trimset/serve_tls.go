package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// renewalPoll finds a certificate that was renewed with no signal, as in a Kubernetes Secret.
const renewalPoll = 10 * time.Second

// A certificate is the last sound pair that two files held.
type certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

// loadCertificate returns nil if neither file is named.
func loadCertificate(certFile, keyFile string) (*certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("TRIMSET_TLS_CERT and TRIMSET_TLS_KEY: set both or neither")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile}
	_, err := c.reload()
	return c, err
}

func (c *certificate) reload() (changed bool, err error) {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return false, fmt.Errorf("TRIMSET_TLS_CERT and TRIMSET_TLS_KEY: %w", err)
	}
	old := c.current.Swap(&pair)
	return old == nil || !slices.EqualFunc(old.Certificate, pair.Certificate, bytes.Equal), nil
}

func (c *certificate) tlsConfig() *tls.Config {
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
		NextProtos:     []string{"http/1.1"},
	}
}

// follow reads the files again at each signal and each interval, until ctx ends.
func (c *certificate) follow(ctx context.Context, signals <-chan os.Signal, interval time.Duration, log *zap.Logger) {
	for reported := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			reported = false
		case <-time.After(interval):
		}
		changed, err := c.reload()
		if changed {
			log.Info("serving a new certificate")
		} else if err != nil && !reported {
			log.Error("cannot load the certificate; serving the last good one", zap.Error(err))
		}
		reported = err != nil
	}
}
