// Package plugin sets the plugin chain of a custom CoreDNS that is built from a Go main.
// plugin.cfg in its folder has the same chain, for a build from the CoreDNS source tree.
package plugin

import (
	"errors"
	"slices"

	"github.com/coredns/coredns/core/dnsserver"

	_ "github.com/headless-dns/headless" // registers the plugin
)

// Install puts headless, and then loadbalance, just before cache. Call it before coremain.Run.
//
// There acl and rewrite still apply, cache cannot make an answer stale, and loadbalance cannot reshuffle it.
func Install() error {
	order := slices.DeleteFunc(slices.Clone(dnsserver.Directives), func(name string) bool {
		return name == "headless" || name == "loadbalance"
	})
	at := slices.Index(order, "cache")
	if at < 0 {
		return errors.New("headless: the plugin chain has no cache to stand before")
	}
	return dnsserver.SetDirectives(slices.Insert(order, at, "headless", "loadbalance"))
}
