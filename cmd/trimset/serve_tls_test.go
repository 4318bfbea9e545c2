package main

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestARenewedCertificateIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
		issue := func(serial int64, keyTo string) {
			public, private, _ := ed25519.GenerateKey(nil)
			template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
			cert, errCert := x509.CreateCertificate(nil, template, template, public, private)
			key, errKey := x509.MarshalPKCS8PrivateKey(private)
			if err := errors.Join(errCert, errKey,
				os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
				os.WriteFile(keyTo, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
			); err != nil {
				t.Fatal(err)
			}
		}
		issue(1, keyFile)
		c, err := loadCertificate(certFile, keyFile)
		if err != nil {
			t.Fatal(err)
		}
		config := c.tlsConfig()
		expect := func(when string, serial int64) {
			synctest.Wait()
			if served, _ := config.GetCertificate(nil); served.Leaf.SerialNumber.Int64() != serial {
				t.Errorf("%s, certificate %v is served, not %d", when, served.Leaf.SerialNumber, serial)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		signals := make(chan os.Signal)
		core, logs := observer.New(zap.ErrorLevel)
		go c.follow(ctx, signals, renewalPoll, zap.New(core))

		issue(2, keyFile)
		signals <- syscall.SIGHUP
		expect("after SIGHUP", 2)
		issue(3, keyFile+".late")
		time.Sleep(3 * renewalPoll)
		expect("while the key lags", 2)
		if err := os.Rename(keyFile+".late", keyFile); err != nil {
			t.Fatal(err)
		}
		time.Sleep(renewalPoll)
		expect("with no signal", 3)
		if logs.Len() != 1 {
			t.Errorf("the mismatch was logged %d times", logs.Len())
		}
	})
}
