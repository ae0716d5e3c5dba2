// Command client is a Go program as a pod would run it, for the end-to-end tests.
//
//	client host NAME COUNT     prints the first address of COUNT lookups
//	client srv NAME            prints the targets of an SRV name
//	client grpc TARGET COUNT [SERVICE_CONFIG]
//	                           prints which backend took each of COUNT calls on one channel
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(verb, name string, rest []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	resolver := net.Resolver{PreferGo: true}
	if verb == "srv" {
		_, records, err := resolver.LookupSRV(ctx, "", "", name)
		for _, record := range records {
			fmt.Println(record.Target)
		}
		return err
	}
	count, err := strconv.Atoi(rest[0])
	if err != nil {
		return err
	}
	if verb == "grpc" {
		return call(ctx, name, count, rest[1:])
	}
	for range count {
		addrs, err := resolver.LookupHost(ctx, name)
		if err != nil {
			return err
		}
		fmt.Println(addrs[0])
	}
	return nil
}

func call(ctx context.Context, target string, count int, config []string) error {
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDisableServiceConfig()}
	if len(config) > 0 {
		options = append(options, grpc.WithDefaultServiceConfig(config[0]))
	}
	conn, err := grpc.NewClient(target, options...)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for range count {
		var backend peer.Peer
		if _, err := health.NewHealthClient(conn).Check(ctx, &health.HealthCheckRequest{}, grpc.Peer(&backend), grpc.WaitForReady(true)); err != nil {
			return err
		}
		fmt.Println(backend.Addr.(*net.TCPAddr).IP)
	}
	return nil
}
