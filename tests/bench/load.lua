-- wrk's requests. "zipf SHOPS WRITE_SHARE TOKEN" draws ids by Zipf(1.0). "each FIRST LAST" asks for
-- each id once, and exits when all are answered. "cycle FIRST LAST" goes round them, whatever the
-- responses. An id is a shop's, unless a file is named last: then it is the number of a line there,
-- which holds the path to ask for.
local mode, first, last, write_share, headers, harmonic
local paths = {}
local EULER = 0.5772156649
local answered, next_id = 0, nil

local function read(id)
    return 'GET ' .. (paths[id] or '/shop/' .. id) .. ' HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n'
end

function init(arguments)
    mode = arguments[1]
    if mode == 'zipf' then
        last, write_share = tonumber(arguments[2]), tonumber(arguments[3])
        headers = {Authorization = 'Bearer ' .. arguments[4]}
        harmonic = math.log(last + 0.5) + EULER
        math.randomseed(os.time())
    else
        first, last = tonumber(arguments[2]), tonumber(arguments[3])
        next_id = first - 2 -- wrk takes one request to look at, and does not send it
    end
    if mode ~= 'each' then
        response = nil
    end
    local file = arguments[mode == 'zipf' and 5 or 4]
    if file then
        for path in io.lines(file) do
            paths[#paths + 1] = path
        end
    end
end

function request()
    if mode ~= 'zipf' then
        next_id = mode == 'cycle' and next_id == last and first or next_id + 1
        return read(math.max(first, math.min(next_id, last)))
    end
    local id = math.max(1, math.ceil(math.exp(math.random() * harmonic - EULER) - 0.5))
    if math.random() >= write_share then
        return read(id)
    end
    return wrk.format('PUT', '/shop', headers, '{"id":' .. id .. ',"sold":' .. math.random(1e6) .. '}')
end

function response(status)
    answered = answered + 1
    if status >= 500 or answered > last - first + 64 then
        os.exit(status >= 500 and 1 or 0)
    end
end
