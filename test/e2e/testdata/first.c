/* Prints the first address of COUNT lookups of NAME, as the C library orders them. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *list;
	if (argc != 3) {
		fputs("usage: first NAME COUNT\n", stderr);
		return 2;
	}
	for (int count = atoi(argv[2]); count > 0; count--) {
		int fault = getaddrinfo(argv[1], "80", &hints, &list);
		if (fault) {
			fprintf(stderr, "%s\n", gai_strerror(fault));
			return 1;
		}
		puts(inet_ntoa(((struct sockaddr_in *)list->ai_addr)->sin_addr));
		freeaddrinfo(list);
	}
	return 0;
}
