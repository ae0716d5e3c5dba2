package headless

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/coredns/coredns/plugin/autopath"

	"github.com/headless-dns/headless/internal/zone"
)

const fixOrder = `build with the order "... acl headless loadbalance cache ..."`

// terminal plugins answer all that reaches them, or all of the zone.
var terminal = []string{"kubernetes", "forward", "grpc"}

// weakening plugins spoil answers from ahead of headless.
var weakening = map[string]string{
	"loadbalance": "reshuffles its answers",
	"cache":       "makes its answers stale and stops their rotation",
}

// bypassed plugins do not see the names that headless answers.
var bypassed = map[string]string{
	"dnssec":   "its answers are not signed, so validators reject them; do not sign the cluster's zone",
	"template": "templates do not apply to its names; move them to a server block for a longer zone, or set fallthrough for names that do not exist",
	"hosts":    "entries do not override its names; move them to a server block for a longer zone, or set fallthrough for names that do not exist",
}

func (s *stanza) has(name string) bool { return s.block.Handler(name) != nil }

// checkChain looks at the plugins that this server block configures, in the build's order.
func (s *stanza) checkChain(order []string) (warnings []string, err error) {
	self := slices.Index(order, pluginName)
	for at, name := range order {
		switch ahead := at < self; {
		case !s.has(name):
		case !ahead && (name == "acl" || name == "tsig"):
			return nil, fmt.Errorf("headless comes before %s in this build, so its names would skip access control; %s", name, fixOrder)
		case ahead && slices.Contains(terminal, name):
			return nil, fmt.Errorf("headless comes after %s in this build, so queries would never reach it; %s", name, fixOrder)
		case ahead && name == "cache" && s.cfg.Isolate:
			return nil, fmt.Errorf("cache comes before headless in this build, so it would pass isolated names between clients; %s", fixOrder)
		case ahead && weakening[name] != "":
			warnings = append(warnings, fmt.Sprintf("%s comes before headless in this build and %s; %s", name, weakening[name], fixOrder))
		case !ahead && bypassed[name] != "":
			warnings = append(warnings, fmt.Sprintf("headless answers before %s: %s", name, bypassed[name]))
		}
	}

	if external := s.block.Handler("k8s_external"); external != nil {
		if !s.has("kubernetes") {
			return nil, errors.New("k8s_external is not supported without the kubernetes plugin: keep that, and run headless beside it")
		}
		if p := (&private{root: reflect.ValueOf(external)}); s.cfg.Isolate && (peek[bool](p, "headless") || p.err != nil) {
			return nil, errors.New("the headless option of k8s_external would publish isolated Services; remove it, or isolate")
		}
	}
	if s.has("autopath") && !s.has("kubernetes") {
		// autopath says nothing when the plugin that it names is missing.
		p := &private{root: reflect.ValueOf(s.block.Handler("autopath"))}
		fromFile, fromPlugin := len(peek[[]string](p, "search")) > 0, peek[autopath.Func](p, "searchFunc") != nil
		switch {
		case p.err != nil || fromFile:
		case !fromPlugin:
			return nil, errors.New("autopath names a plugin that is not in this server block; write: autopath @headless")
		case s.cfg.Pods != zone.PodsVerified:
			warnings = append(warnings, "autopath @headless does nothing without: pods verified")
		}
	}
	return warnings, nil
}

// replySlack is room for what plugins ahead add to a reply: a CNAME, a longer question, an option or a
// signature. Without it CoreDNS would cut the reply again, unfairly and with a needless TC.
func (s *stanza) replySlack() int {
	if slices.ContainsFunc([]string{"rewrite", "autopath", "nsid", "tsig"}, s.has) {
		return 128
	}
	return 0
}
