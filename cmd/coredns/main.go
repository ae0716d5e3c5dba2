// Command coredns is CoreDNS with every stock plugin, and headless.
package main

import (
	"log"

	_ "github.com/coredns/coredns/core/plugin"
	"github.com/coredns/coredns/coremain"

	"github.com/headless-dns/headless/plugin"
)

func main() {
	if err := plugin.Install(); err != nil {
		log.Fatal(err)
	}
	coremain.Run()
}
