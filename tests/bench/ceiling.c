/*
 * The FastCGI ceiling: the least that any libfcgi program with kept connections can do.
 * "ceiling SOCKET WORKERS FILE" responds to every request with the bytes of FILE.
 */
#include <fcgiapp.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static char response[65536];
static int response_length;

static void accept_one(int poller, int listener)
{
    int socket = accept(listener, NULL, NULL);
    FCGX_Request *request = socket < 0 ? NULL : malloc(sizeof *request);
    if (!request)
        return;
    FCGX_InitRequest(request, -1, 0);
    request->ipcFd = socket;
    request->keepConnection = 1;
    FCGX_Detach(request);
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.ptr = request}});
}

static void result(FCGX_Request *request)
{
    if (FCGX_Accept_r(request) >= 0) {
        while (FCGX_GetChar(request->in) >= 0)
            continue;
        FCGX_PutStr(response, response_length, request->out);
        FCGX_Finish_r(request);
    }
    if (request->ipcFd < 0)
        free(request);
}

int main(int argc, char **argv)
{
    if (argc != 4 || FCGX_Init())
        return EXIT_FAILURE;
    response_length = (int)read(open(argv[3], O_RDONLY), response, sizeof response);
    int listener = FCGX_OpenSocket(argv[1], 4096);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    for (long left = strtol(argv[2], NULL, 10); left > 1 && fork() == 0; left--)
        prctl(PR_SET_PDEATHSIG, SIGKILL);

    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});
    for (;;) {
        struct epoll_event events[256];
        int count = epoll_wait(poller, events, 256, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                result(events[i].data.ptr);
            else
                accept_one(poller, listener);
        }
    }
}
