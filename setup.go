// Package headless is a CoreDNS plugin that answers for Kubernetes headless Services, fairly and freshly.
//
// Importing it registers the plugin. It must stand before loadbalance and cache in the chain;
// package github.com/headless-dns/headless/plugin puts it there.
package headless

import (
	"fmt"
	"path/filepath"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	clog "github.com/coredns/coredns/plugin/pkg/log"

	"github.com/headless-dns/headless/internal/config"
)

const pluginName = "headless"

var log = clog.NewWithPlugin(pluginName)

func init() { plugin.Register(pluginName, setup) }

// snapshotClaim is the key under which an instance notes that a stanza saves to a path.
type snapshotClaim string

// setup starts nothing: if a later directive fails, no callback would follow to stop it.
func setup(c *caddy.Controller) error {
	cfg, err := config.Parse(&c.Dispenser, c.ServerBlockKeys)
	if err != nil {
		return plugin.Error(pluginName, err)
	}
	if cfg.Snapshot != "" {
		claim := snapshotClaim(filepath.Clean(cfg.Snapshot))
		if c.Get(claim) != nil {
			return plugin.Error(pluginName, fmt.Errorf("two stanzas have snapshot %q; give each its own file", cfg.Snapshot))
		}
		c.Set(claim, true)
	}

	s := &stanza{cfg: cfg, block: dnsserver.GetConfig(c)}
	c.Set(s, true) // lets stopOrphans find the instance
	c.OnStartup(func() error {
		if err := s.start(); err != nil {
			return plugin.Error(pluginName, err)
		}
		return nil
	})
	c.OnRestart(s.onRestart)
	c.OnRestartFailed(s.onRestartFailed)
	c.OnShutdown(s.onShutdown)
	c.OnFinalShutdown(s.stop)

	// This runs once for each zone, address and socket; they all share s.
	s.block.AddPlugin(func(next plugin.Handler) plugin.Handler { return &handler{stanza: s, next: next} })
	return nil
}
