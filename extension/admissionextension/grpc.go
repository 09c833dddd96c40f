package admissionextension

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// A call that waits for its turn can send streamWindow bytes. gRPC would let that grow to 16 MiB.
const (
	streamWindow     = 256 << 10
	connectionWindow = 16 << 20
)

var (
	_ extensionmiddleware.GRPCServer = (*admission)(nil)

	errBusy = status.Error(codes.Unavailable, "not recorded, try again: too many requests at once")
)

// grpcAdmission takes the calls of one server through these steps. Left alone, gRPC would read and
// decode every message at once, and before any interceptor has authenticated it.
//
//	tap        refuses a call at its header, or makes it possible to cancel
//	HandleRPC  waits at the gate, before the message is read
//	Unmarshal  keeps the message's bytes in place of decoding them
//	intercept  after authentication: waits for the budget, leaves the gate, and decodes
type grpcAdmission struct {
	*admission
	encoding.CodecV2

	undecoded sync.Map // from a request to its mem.BufferSlice
}

// call is the state of one call. Only the call's own goroutine changes it.
type call struct {
	cancel, leave func()
	request       any
	admitted      bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (a *admission) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	g := &grpcAdmission{admission: a, CodecV2: encoding.GetCodecV2(proto.Name)}
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.InTapHandle(g.tap), grpc.StatsHandler(g), grpc.ForceServerCodecV2(g), grpc.ChainUnaryInterceptor(g.intercept),
		grpc.ChainStreamInterceptor(func(any, grpc.ServerStream, *grpc.StreamServerInfo, grpc.StreamHandler) error {
			return status.Error(codes.Unimplemented, "the admission extension serves no streaming calls")
		}),
	}, nil
}

func (g *grpcAdmission) tap(ctx context.Context, _ *tap.Info) (context.Context, error) {
	if g.gate.crowded() {
		g.telemetry.AdmissionRefusedRequests.Add(ctx, 1)
		return ctx, errBusy
	}
	ctx, cancel := context.WithCancel(ctx) // it ends with the call's own
	return context.WithValue(ctx, callKey{}, &call{cancel: cancel}), nil
}

func (g *grpcAdmission) HandleRPC(ctx context.Context, event stats.RPCStats) {
	switch event := event.(type) {
	case *stats.Begin:
		c := callOf(ctx)
		c.leave = g.gate.enter(c.cancel)
	case *stats.InPayload:
		callOf(ctx).request = event.Payload
	case *stats.End:
		c := callOf(ctx)
		g.take(c.request).Free()
		if c.leave(); !c.admitted && status.Code(event.Error) != codes.Unauthenticated {
			g.telemetry.AdmissionRefusedRequests.Add(context.WithoutCancel(ctx), 1)
		}
	}
}

func (*grpcAdmission) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*grpcAdmission) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*grpcAdmission) HandleConn(context.Context, stats.ConnStats)                       {}

func (g *grpcAdmission) Unmarshal(message mem.BufferSlice, request any) error {
	if _, second := g.undecoded.LoadOrStore(request, message); !second { // gRPC fails a call that has two
		message.Ref()
	}
	return nil
}

// take returns the bytes of a request, once, for the caller to free.
func (g *grpcAdmission) take(request any) mem.BufferSlice {
	kept, _ := g.undecoded.LoadAndDelete(request)
	message, _ := kept.(mem.BufferSlice)
	return message
}

func (g *grpcAdmission) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (answer any, err error) {
	c, pieces := callOf(ctx), g.take(request)
	message := pieces.Materialize()
	pieces.Free()
	work, err := g.work(protobufType, info.FullMethod, message)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	err = g.budget.Do(ctx, work, func() (err error) {
		c.admitted = true
		c.leave()
		if err = g.CodecV2.Unmarshal(mem.BufferSlice{mem.SliceBuffer(message)}, request); err != nil {
			return status.Errorf(codes.InvalidArgument, "decode the request: %v", err)
		}
		answer, err = next(ctx, request)
		return err
	})
	if !c.admitted {
		return nil, errBusy
	}
	return answer, err
}
