package sessiontraceprocessor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/otelcol-claude/otelcol-claude/processor/sessiontraceprocessor/internal/metadata"
)

// decodedFactor is about how much larger pdata is in memory than on the wire.
const decodedFactor = 3

// traceProcessor is a bounded hand-off to one goroutine, which owns the assembler and
// is the only caller of the next component.
type traceProcessor struct {
	cfg       *Config
	next      consumer.Traces
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder

	mu          sync.Mutex
	queue       []queued
	queuedBytes int // of the queue, and of what the worker has taken and not finished
	dropping    bool

	wake     chan struct{}
	stop     context.CancelFunc // makes the worker send all that it holds, and end
	abandon  context.CancelFunc // ends its calls to the next component
	finished chan struct{}

	// The worker's own.
	assembler *assembler
	host      component.Host
	failing   bool
}

type queued struct {
	traces ptrace.Traces
	bytes  int
}

func newProcessor(cfg *Config, set processor.Settings, next consumer.Traces) (*traceProcessor, error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, fmt.Errorf("create metrics: %w", err)
	}
	return &traceProcessor{cfg: cfg, next: next, logger: set.Logger, telemetry: telemetry, wake: make(chan struct{}, 1)}, nil
}

func (*traceProcessor) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: false}
}

func (p *traceProcessor) Start(_ context.Context, host component.Host) error {
	var life, sending context.Context
	life, p.stop = context.WithCancel(context.Background())
	sending, p.abandon = context.WithCancel(context.Background())
	p.host, p.finished = host, make(chan struct{})
	p.assembler = p.newAssembler()
	go p.work(life, sending)
	return nil
}

func (p *traceProcessor) newAssembler() *assembler {
	return newAssembler(p.cfg, func() { p.telemetry.SessionTraceEvictions.Add(context.Background(), 1) })
}

func (p *traceProcessor) Shutdown(ctx context.Context) error {
	defer p.telemetry.Shutdown()
	if p.stop == nil {
		return nil
	}
	p.stop()
	defer p.abandon()
	select {
	case <-p.finished:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("send the open spans: %w", ctx.Err())
	}
}

// ConsumeTraces always succeeds at once: an error or a wait here would be the ledger's
// too, since a pipeline calls its exporters in turn and joins their errors.
func (p *traceProcessor) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	bytes := decodedFactor * new(ptrace.ProtoMarshaler).TracesSize(td)
	p.mu.Lock()
	// An empty queue takes a request of any size, which the receiver has bounded.
	full, wasFull := p.queuedBytes > 0 && p.queuedBytes+bytes > p.cfg.MaxBytes, p.dropping
	if p.dropping = full || wasFull && p.queuedBytes > 0; !full {
		pref.RefTraces(td) // or the pipeline may recycle it on our return
		p.queue, p.queuedBytes = append(p.queue, queued{td, bytes}), p.queuedBytes+bytes
	}
	p.mu.Unlock()
	if full {
		p.count(ctx, "dropped", td.SpanCount())
		if !wasFull {
			p.logger.Warn("The queue is full, so traces will lack spans. The ledger is not affected.")
		}
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return nil
}

func (p *traceProcessor) count(ctx context.Context, outcome string, spans int) {
	p.telemetry.SessionTraceSpans.Add(ctx, int64(spans), metric.WithAttributes(attribute.String("outcome", outcome)))
}

func (p *traceProcessor) work(life, sending context.Context) {
	defer close(p.finished)
	ticker := time.NewTicker(max(p.cfg.Settle/6, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-p.wake:
			p.drain(sending)
		case <-ticker.C:
			p.drain(sending) // a session is not quiet while its facts wait
			p.send(sending, func(out ptrace.Traces) { p.assembler.advance(time.Now(), out) })
		case <-life.Done():
			p.drain(sending)
			p.send(sending, p.assembler.closeAll)
			return
		}
	}
}

func (p *traceProcessor) drain(ctx context.Context) {
	p.mu.Lock()
	requests := p.queue
	p.queue = nil
	p.mu.Unlock()
	for i, request := range requests {
		p.send(ctx, func(out ptrace.Traces) { p.assembler.add(request.traces, time.Now(), out) })
		pref.UnrefTraces(request.traces)
		requests[i] = queued{}
		p.mu.Lock()
		p.queuedBytes -= request.bytes
		p.mu.Unlock()
	}
}

// send passes on the spans that a step of the assembler yields. Retries are the exporter's business.
func (p *traceProcessor) send(ctx context.Context, step func(out ptrace.Traces)) {
	defer func() {
		// The process also keeps the ledger, and must outlive any fault of the traces.
		if fault := recover(); fault != nil {
			p.logger.Error("Dropped the open sessions' spans after an internal error.", zap.Any("error", fault), zap.Stack("stack"))
			p.assembler = p.newAssembler()
		}
	}()
	out := ptrace.NewTraces()
	step(out)
	spans := out.SpanCount()
	if spans == 0 {
		return
	}
	err := p.next.ConsumeTraces(ctx, out)
	outcome, event := "sent", componentstatus.NewEvent(componentstatus.StatusOK)
	if err != nil {
		outcome, event = "failed", componentstatus.NewRecoverableErrorEvent(err)
	}
	p.count(ctx, outcome, spans)
	if p.failing != (err != nil) {
		p.failing = err != nil
		componentstatus.ReportStatus(p.host, event)
	}
}
