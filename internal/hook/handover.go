package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/envelope"
)

// workerArg comes before the hook's own arguments in a worker's.
const workerArg = "internal:worker"

// job is an event and what the hook has done with it.
type job struct {
	ID   string
	Time time.Time
	Due  time.Time // the hook's deadline, or zero if it does not wait

	Unread    bool   // the payload goes on in standard input
	Committed bool   // the collector has it
	Failure   string // why posting it failed, if that was tried

	Body []byte `json:"-"`
}

func (j job) event(p payload) envelope.Event {
	e := envelope.Event{Envelope: claims(p.cwd), Body: j.Body}
	e.Source, e.ID, e.Time, e.Run = envelope.Hook, j.ID, j.Time, p.session
	return e
}

// handOver gives a job to a worker, and waits until that has made the event safe or time is up.
func (r *recorder) handOver(j job) {
	safe, err := r.startWorker(j)
	if err != nil {
		r.log(fmt.Errorf("start a worker: %w", err))
		// Here the deadline would end the work and lose the event, so only hookLife bounds it.
		done := make(chan struct{}, 2)
		go func() {
			defer func() { done <- struct{}{} }()
			defer r.recover()
			r.work(j, func() { done <- struct{}{} })
		}()
		<-done
		return
	}
	if time.Since(j.Due) < busy {
		within(time.Until(j.Due.Add(grace)), func() { _, _ = safe.Read(make([]byte, 1)) }) // a byte or the worker's end
	}
}

// startWorker uses the three standard files, as the only ones that a child inherits on
// every system. Input stays the client's. Output is a pipe, returned, on which a byte says
// that the hook need wait no longer. The job is read from what would be standard error.
func (r *recorder) startWorker(j job) (safe *os.File, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	message, err := j.encode()
	if err != nil {
		return nil, err
	}
	safe, workerOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	workerIn, jobs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	widen(jobs, len(message))
	worker, err := os.StartProcess(self, append([]string{self, workerArg}, r.set.Args()...),
		&os.ProcAttr{Files: []*os.File{os.Stdin, workerOut, workerIn}, Sys: detached()})
	if err = errors.Join(err, workerOut.Close(), workerIn.Close()); err != nil {
		return nil, err
	}
	if j.Failure != "" && time.Now().After(j.Due) {
		demote(worker) // the hooks that time out with this one need the processors to return
	}
	_, err = jobs.Write(message)
	return safe, errors.Join(err, jobs.Close(), worker.Release())
}

// encode returns a line of JSON and then the body.
func (j job) encode() ([]byte, error) {
	line, err := json.Marshal(j)
	return append(append(line, '\n'), j.Body...), err
}

// workFromPipe is the other end of startWorker.
func (r *recorder) workFromPipe() {
	var j job
	message, err := io.ReadAll(os.Stderr)
	line, body, _ := bytes.Cut(message, []byte("\n"))
	if err = errors.Join(err, json.Unmarshal(line, &j)); err != nil {
		r.log(fmt.Errorf("read the worker's job: %w", err))
		return
	}
	j.Body = body
	r.work(j, func() { _, _ = os.Stdout.Write([]byte{0}) }) // the hook may be gone
}
