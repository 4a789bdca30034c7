#include "cli/ask.h"

#include "server/listener.h"
#include "worker/fastcgi.h"

#include <fastcgi.h>
#include <stdio.h>
#include <unistd.h>

static void add_record(struct buf *out, unsigned char type, struct span content)
{
    FCGI_Header header = {FCGI_VERSION_1, type, .requestIdB0 = 1,
                          .contentLengthB0 = (unsigned char)content.length};
    buf_add(out, (struct span){(const char *)&header, sizeof header});
    buf_add(out, content);
}

static void add_parameter(struct buf *out, const char *name, const char *value)
{
    buf_printf(out, "%c%c%s%s", (int)strlen(name), (int)strlen(value), name, value);
}

static bool send_request(int node, const char *path)
{
    FCGI_BeginRequestBody begin = {.roleB0 = FCGI_RESPONDER};
    struct buf parameters = {0};
    struct buf request = {0};
    add_parameter(&parameters, "REQUEST_METHOD", "GET");
    add_parameter(&parameters, "DOCUMENT_URI", path);
    add_parameter(&parameters, FASTCGI_COMMAND_PARAMETER, "1");
    add_record(&request, FCGI_BEGIN_REQUEST, (struct span){(const char *)&begin, sizeof begin});
    add_record(&request, FCGI_PARAMS, buf_span(&parameters));
    add_record(&request, FCGI_PARAMS, SPAN(""));
    add_record(&request, FCGI_STDIN, SPAN(""));
    bool is_sent = write(node, request.data, request.length) == (ssize_t)request.length;
    buf_free(&parameters);
    buf_free(&request);
    return is_sent;
}

static struct json_object *read_response(FILE *node)
{
    struct buf output = {0};
    for (FCGI_Header header;
         fread(&header, sizeof header, 1, node) && header.type != FCGI_END_REQUEST;) {
        size_t length = (size_t)header.contentLengthB1 << 8 | header.contentLengthB0;
        size_t padded = length + header.paddingLength;
        if (fread(buf_reserve(&output, padded), 1, padded, node) == padded &&
            header.type == FCGI_STDOUT)
            output.length += length;
    }
    const char *body = strstr(buf_text(&output), "\r\n\r\n");
    struct json_object *envelope = body ? json_tokener_parse(body) : NULL;
    buf_free(&output);
    return envelope;
}

struct json_object *ask_node(const struct address *address, const char *path, struct error *error)
{
    int socket = listener_connect(address, error);
    if (socket < 0) {
        failure(error, "no node responds on %s: %s", address->text, error->text);
        return NULL;
    }
    FILE *node = must_have(fdopen(socket, "r"));
    struct json_object *envelope = send_request(socket, path) ? read_response(node) : NULL;
    fclose(node);

    struct json_object *data = json_object_get(json_object_object_get(envelope, "data"));
    const char *message = json_object_get_string(json_object_object_get(envelope, "errorMsg"));
    if (message)
        failure(error, "%s", message);
    else if (!data)
        failure(error, "the node on %s did not respond", address->text);
    json_object_put(envelope);
    return data;
}
