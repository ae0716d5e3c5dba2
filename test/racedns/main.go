// Command racedns is a CoreDNS with few plugins, so that it builds quickly with the race detector.
package main

import (
	"log"

	_ "github.com/coredns/coredns/plugin/bind"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/health"
	_ "github.com/coredns/coredns/plugin/metrics"
	_ "github.com/coredns/coredns/plugin/ready"
	_ "github.com/coredns/coredns/plugin/transfer"

	"github.com/coredns/coredns/coremain"

	"github.com/headless-dns/headless/plugin"
)

func main() {
	if err := plugin.Install(); err != nil {
		log.Fatal(err)
	}
	coremain.Run()
}
