package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

// nginx is one process that keeps its connections alive on both sides and
// logs nothing.
const (
	nginxConfig = `
daemon off;
master_process off;
pid {dir}/pid;
events { worker_connections 1000; }
http {
	access_log off;
	client_body_buffer_size 64k;
	ssl_protocols TLSv1.3;
	proxy_ssl_protocols TLSv1.3;
	keepalive_requests 1000000000;
	client_body_temp_path {dir};
	proxy_temp_path {dir};
	fastcgi_temp_path {dir};
	uwsgi_temp_path {dir};
	scgi_temp_path {dir};
	{site}
}`
	upstreamSite = `
	server {
		listen {listen}{ssl};
		ssl_certificate {pem};
		ssl_certificate_key {pem};
		default_type application/json;
		{reply}
	}`
	relaySite = `
	upstream model {
		server {upstream};
		keepalive 128;
		keepalive_requests 1000000000;
	}
	server {
		listen {listen};
		location / {
			proxy_pass {scheme}://model;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
		}
	}`
)

// A target is a server that calls can be sent to.
type target struct {
	name    string
	address string
	pid     int
}

// A stage is everything that runs during the benchmark.
type stage struct {
	shape                    shape
	dir                      string
	upstream, nginx, trimset target
	gateway                  *rig.Gateway
	enginePID                int
	cleanups                 []func()

	numbered  int // the highest number that a call to the gateway may have had
	abandoned int // the most calls to the gateway that wrk may have hung up on
}

// onStage runs do with every server ready for calls of a shape.
func onStage(ctx context.Context, o options, sh shape, do func(*stage) error) error {
	s := stage{shape: sh}
	defer s.close()
	if err := s.open(ctx, o); err != nil {
		return err
	}
	return do(&s)
}

func (s *stage) open(ctx context.Context, o options) (err error) {
	if err := checkMachine(); err != nil {
		return err
	}
	if err := pin(ctx, os.Getpid(), loadCore); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "trimset-bench-"); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.dir) })

	if err := writeCertificate(s.pemPath()); err != nil {
		return err
	}
	if s.upstream, err = s.serve(ctx, "upstream", loadCore, upstreamSite); err != nil {
		return err
	}
	if s.nginx, err = s.serve(ctx, "nginx", proxyCore, relaySite); err != nil {
		return err
	}
	s.upstream.address = cmp.Or(s.shape.upstream, s.upstream.address)
	if err := s.startGateway(ctx, o); err != nil {
		return err
	}
	return os.WriteFile(s.scriptPath(), wrkScript(s.gateway.ProxyKey, s.shape), 0o600)
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *stage) scriptPath() string { return filepath.Join(s.dir, "calls.lua") }

func (s *stage) pemPath() string { return filepath.Join(s.dir, "upstream.pem") }

func (s *stage) scheme() (scheme, listenOption string) {
	if s.shape.tls {
		return "https", " ssl"
	}
	return "http", ""
}

// returning has nginx give a reply. It takes no text of 4 KB, so the reply is put together from halves.
func returning(reply string) string {
	return fmt.Sprintf("set $head '%s'; return 200 '${head}%s';", reply[:len(reply)/2], reply[len(reply)/2:])
}

// serve runs nginx with a site, on a free port.
func (s *stage) serve(ctx context.Context, name, core, site string) (target, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return target{}, err
	}
	address := listener.Addr().String()
	listener.Close()

	dir, err := os.MkdirTemp(s.dir, name)
	if err != nil {
		return target{}, err
	}
	path := filepath.Join(dir, "config")
	scheme, ssl := s.scheme()
	config := strings.NewReplacer("{dir}", dir, "{listen}", address, "{upstream}", s.upstream.address,
		"{scheme}", scheme, "{ssl}", ssl, "{pem}", s.pemPath(), "{reply}", returning(s.shape.reply)).Replace(strings.Replace(nginxConfig, "{site}", site, 1))
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return target{}, err
	}
	var stderr rig.Output
	cmd := pinned(ctx, core, "nginx", "-e", "stderr", "-c", path)
	cmd.Stderr = &stderr
	process, err := rig.Spawn(cmd)
	if err != nil {
		return target{}, err
	}
	s.cleanups = append(s.cleanups, func() { _ = process.End(syscall.SIGTERM) })
	return target{name, address, process.PID()}, rig.Until(ctx, 10*time.Second, name+" to listen", func() (bool, error) {
		if process.Exited() {
			return false, fmt.Errorf("it ended: %s", stderr.LastLine())
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
}

func (s *stage) startGateway(ctx context.Context, o options) error {
	scheme, _ := s.scheme()
	g, err := rig.Start(ctx, rig.Config{
		Binary:   o.trimset,
		Env:      []string{"TRIMSET_CPU_PROFILE=" + o.profile, "TRIMSET_UPSTREAM_DEFAULT_FORMAT=" + string(s.shape.format), "SSL_CERT_FILE=" + s.pemPath()},
		DataDir:  filepath.Join(s.dir, "data"),
		Upstream: scheme + "://" + s.upstream.address,
		Wrapper:  []string{"taskset", "-c", proxyCore},
	})
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, g.Close)
	s.gateway, s.trimset = g, target{"trimset", strings.TrimPrefix(g.URL, "http://"), g.PID()}
	if s.enginePID, err = g.EnginePID(); err != nil {
		return err
	}
	if err := pin(ctx, s.enginePID, databaseCores()); err != nil {
		return err
	}
	return s.activate(ctx)
}

// activate gives each of the shape's questions a policy.
func (s *stage) activate(ctx context.Context) error {
	g := s.gateway
	if err := g.API(ctx, http.MethodPost, s.shape.path, json.RawMessage(s.shape.request), nil); err != nil {
		return err
	}
	if _, err := g.Drained(ctx); err != nil {
		return err
	}
	for _, name := range s.shape.questions {
		settings := map[string]any{"options_vary": s.shape.optionsVary}
		if s.shape.cascade {
			settings["cascade"] = map[string]string{"model": "larger"}
		}
		if err := g.API(ctx, http.MethodPatch, "/v1/admin/questions/"+name, map[string]any{"settings": settings}, nil); err != nil {
			return err
		}
		if err := g.Activate(ctx, rig.Policy{Question: name, Model: traffic.Model, Threshold: 0.9}); err != nil {
			return err
		}
	}
	return nil
}
