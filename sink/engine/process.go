package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"text/template"

	"trimset.dev/trimset/sink/db"
)

var (
	//go:embed config.xml
	serverConfig []byte
	//go:embed users.xml
	usersText string

	usersConfig = template.Must(template.New("users").Funcs(template.FuncMap{
		"sha256": func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) },
		"views":  func() []string { return db.Views },
	}).Parse(usersText))
)

// The engine serves for as long as these statements run, and the last never
// ends. users.xml allows exactly four. The database is made before any client
// can ask for it in vain, which not every build survives (see survivePeerErrors).
const startup = `CREATE DATABASE IF NOT EXISTS trimset; SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT count() FROM numbers(1000000000000) WHERE sleepEachRow(3) SETTINGS max_block_size = 1`

// noFiles hides the function file, with which the library, unlike a server, lets any user read any file.
// CREATE FUNCTION would refuse the name, but a definition that is found at the start is taken as it is.
const noFiles = "CREATE FUNCTION file AS path -> throwIf(1, 'the embedded database reads no files')"

var errHeld = errors.New("another process holds the engine's folder")

// A process is one run of the engine.
type process struct {
	cmd    *exec.Cmd
	lock   *os.File
	stderr head
}

// launch starts the engine, which is killed when ctx ends.
func launch(ctx context.Context, c Config) (_ *process, err error) {
	if isSeized(c.Dir) {
		return nil, errHeld
	}
	lock, err := lockFolder(c.Dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			lock.Close()
		}
	}()
	library, err := Library(ctx, c.Library, c.Log)
	if err != nil {
		return nil, err
	}
	defer c.Ballast.Borrow()()
	access, err := configure(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("configure the embedded ClickHouse: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	data, err := filepath.Abs(filepath.Join(c.Dir, tablesFolder)) // syncing a part fails under a relative path
	if err != nil {
		return nil, err
	}
	if err := finishReplace(c.Dir); err != nil {
		return nil, fmt.Errorf("finish a restore: %w", err)
	}
	if err := dropFollowedLinks(data); err != nil {
		return nil, fmt.Errorf("mend the links in %s: %w", data, err)
	}

	cmd := exec.CommandContext(ctx, self, library, "--config-file", "config.xml", "--path", data, "--listen_host", Host,
		"--tcp_port", strconv.Itoa(access.NativePort), "--http_port", strconv.Itoa(access.HTTPPort), "--query", startup)
	p := &process{cmd: cmd, lock: lock}
	cmd.Args[0] = childName
	cmd.Dir = c.Dir
	cmd.Env = []string{} // the parent's holds secrets
	cmd.Stderr = &p.stderr
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of the terminal's Ctrl-C
	// cmd keeps the pipe open until the child has gone.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the embedded ClickHouse: %w", err)
	}
	if err := writePrivate(c.Dir, pidFile, fmt.Appendln(nil, cmd.Process.Pid)); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return p, nil
}

// wait returns why the engine ended, once it has.
func (p *process) wait() error {
	defer p.lock.Close()
	ended, yielded := make(chan struct{}), make(chan bool)
	go func() { yielded <- p.yield(ended) }()
	_ = p.cmd.Wait() // ProcessState says the same, also for status 0
	_ = os.Remove(filepath.Join(p.cmd.Dir, pidFile))
	close(ended)
	if <-yielded {
		return errHeld
	}
	return fmt.Errorf("the embedded ClickHouse ended (%s) %s", p.cmd.ProcessState, firstLine(p.stderr))
}

// lockFolder returns the locked file itself, for the child to inherit: the
// lock then lasts as long as the child does, even past its parent's death.
func lockFolder(dir string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errHeld
		}
		return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return f, nil
}

// configure writes the files that the engine reads as it starts.
func configure(dir string) (Access, error) {
	access, err := ensureAccess(dir)
	if err != nil {
		return Access{}, err
	}
	if access, err = access.withFreePorts(dir); err != nil {
		return Access{}, err
	}
	var users bytes.Buffer
	if err := usersConfig.Execute(&users, access); err != nil {
		return Access{}, err
	}
	return access, errors.Join(
		writePrivate(dir, "users.xml", users.Bytes()),
		writePrivate(dir, "config.xml", serverConfig),
		writePrivate(dir, "function_file.sql", []byte(noFiles)),
	)
}

// head keeps the first kilobyte that is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 1024-len(*h))]...)
	return len(p), nil
}
