package cdpobserve_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/hoptrace/hoptrace/cdpobserve"
	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab"
)

// An observer reports a page load that something else drives.
func Example() {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	endpoint, visit, quit := startChromium()
	defer quit()

	allowed, err := cdpobserve.ParseAuthority([]string{endpoint}, []string{site.URL})
	check(err)
	queue := events.NewQueue(events.QueueLimits{})
	observer := cdpobserve.New(cdpobserve.Config{Endpoint: allowed.Endpoints[0]})
	watch := observer.Watch(cdpobserve.WatchConfig{Origins: allowed.Origins, Events: queue})
	defer watch.Close()
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	done := make(chan error)
	go func() { done <- observer.Run(ctx) }()
	defer func() { stop(); check(<-done) }()

	check(watch.Ready(ctx))
	visit(site.URL + "/missing")
	for {
		select {
		case <-ctx.Done():
			return
		case <-queue.Ready():
		}
		for _, record := range queue.Take() {
			if e, ok := record.Event.(events.DocumentResponded); ok {
				fmt.Println(e.Kind(), e.Status)
				return
			}
		}
	}
	// Output: document.response 404
}

// startChromium stands for a browser with --remote-debugging-port, and for its driver.
func startChromium() (endpoint string, visit func(url string), quit func()) {
	ctx := context.Background()
	l, err := lab.New()
	check(err)
	browser, err := l.StartBrowser(ctx, lab.BrowserConfig{})
	check(err)
	tab, err := browser.NewTab(ctx, lab.TabConfig{})
	check(err)
	return browser.Endpoint, func(url string) { check(tab.Navigate(ctx, url)) }, func() {
		tab.Close()
		check(browser.Close())
		l.Close()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleAuthority_Permit() {
	ceiling, _ := cdpobserve.ParseAuthority([]string{"http://127.0.0.1:9222"}, []string{"https://Shop.example:443/"})
	wanted, _ := cdpobserve.ParseOrigins([]string{"https://bank.example"})

	_, err := ceiling.Permit(ceiling.Endpoints[0], wanted)
	fmt.Println(err)
	// Output: the origin https://bank.example is not allowed: the allowed origins are https://shop.example
}
