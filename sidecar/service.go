package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hoptrace/hoptrace/sidecar/internal/httpapi"
)

const (
	// sweepInterval is how often idle evidence is freed. A read checks for itself.
	sweepInterval = 15 * time.Second
	// apiGrace is how long API calls may run on, once the last session has closed.
	apiGrace = 2 * time.Second
)

// A Service is a proxy, a browser observer and their HTTP API.
type Service struct {
	sessions *registry
	listener net.Listener
	ready    atomic.Bool
}

// Listen binds every port that c names. Serve must be called, to serve and release them.
func Listen(c Config) (*Service, error) {
	c = c.withDefaults()
	ln, err := listen("API", c.APIAddr)
	if err != nil {
		return nil, err
	}
	s := &Service{sessions: newRegistry(c), listener: ln}
	addr := ln.Addr().(*net.TCPAddr).AddrPort()
	s.sessions.proxy.Forbid(addr)
	if !addr.Addr().IsLoopback() && c.APIToken == "" {
		err = fmt.Errorf("the API address %s is not on loopback: set --api-token, or listen on 127.0.0.1", c.APIAddr)
	} else if err = s.sessions.prepareFleet(); err == nil {
		err = s.sessions.bindDefault()
	}
	if err != nil {
		s.sessions.closeExporter()
		return nil, errors.Join(err, ln.Close())
	}
	return s, nil
}

// APIURL is where the HTTP API can be reached from this machine.
func (s *Service) APIURL() string { return "http://" + reachable(s.listener.Addr()) }

// Reload puts a policy in force. Open tunnels stay, and new attempts take the new upstreams.
// A session whose alias is gone keeps its upstream. Each session watches what the new authority allows of its browser.
func (s *Service) Reload(p Policy) { s.sessions.reload(p) }

// Serve runs until ctx ends, the API's listener fails or the node's name is in use. It then stops accepting,
// lets tunnels drain for a bounded time, records each close, and returns.
func (s *Service) Serve(ctx context.Context) error {
	c := s.sessions.config
	server := httpapi.New(httpapi.Config{
		Backend: s.sessions.backend(), Token: c.APIToken, Addr: s.listener.Addr(), Ready: s.ready.Load,
		Metrics: s.sessions.metrics.handler(), Version: c.Version, Logger: c.Logger,
	})
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	firstAttach := s.sessions.startDefault()
	leaveFleet := s.sessions.joinFleet(ctx, stop)

	var running sync.WaitGroup
	var failure error
	running.Go(func() {
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			failure = fmt.Errorf("serve the API: %w", err)
			stop()
		}
	})
	firstAttach(ctx)
	s.ready.Store(true)
	s.sweepUntil(ctx)
	s.ready.Store(false)

	s.sessions.shutdown()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	running.Wait()
	return errors.Join(failure, leaveFleet())
}

func (s *Service) sweepUntil(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	tallies := time.NewTicker(tallyInterval)
	defer tallies.Stop()
	for {
		select {
		case <-ticker.C:
			s.sessions.sweep()
		case <-tallies.C:
			s.sessions.tally()
		case <-ctx.Done():
			return
		}
	}
}
