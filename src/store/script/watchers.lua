-- SPDX-License-Identifier: MIT
-- Who is watching, and how far each has reported. No watcher owns a key, so one that goes leaves
-- nothing behind but doubt. One that falls silent without leaving may be dead or only paused, and
-- senders may still turn to it. So it is missing, and time is doubtful, until it or one of its name
-- calls, or MISSED_FOR has passed.

local MAX_WATCHERS = 64
local IDLE_PATIENCE, MISSED_FOR = 30e6, 300e6
local CLEAR, DOUBTFUL, DEAF = 0, 1, 2 -- lapse_hearing

-- How long a watcher that does not write stays on the list.
local function patience()
    return max(4 * state.cap, 1e6)
end

local function remove_watcher(key, time)
    if time > state.gone_at then
        state.gone_at, state.gone = time, state.watchers[key].label .. ' went away'
    end
    state.watchers[key], dirty = nil, true
end

local function drop_watcher(key, time)
    local watcher, missing = state.watchers[key], state.missing
    state.last_word = max(state.last_word, watcher.written)
    -- When there are too many, the last place stands for all the rest, and nobody can claim it.
    missing[min(#missing + 1, MAX_WATCHERS)] = {label = watcher.label, since = state.last_word,
        who = #missing < MAX_WATCHERS and (watcher.name or key)}
    remove_watcher(key, time)
end

local function stop_missing_watchers()
    for i = #state.missing, 1, -1 do
        local watcher = state.missing[i]
        if watcher.who == id or watcher.who == name or watcher.since + MISSED_FOR < now then
            end_row(now, table.remove(state.missing, i).label .. ' was away')
            dirty = true
        end
    end
end

-- Returns how many others stay, and whether there is room for one more.
-- The most overdue makes way. That goes by its expiry, since an idle watcher seldom writes.
local function remove_absent_watchers()
    local count, oldest = 0, nil
    for key, watcher in pairs(state.watchers) do
        if watcher.expires < now and key ~= id then
            drop_watcher(key, watcher.expires - patience())
        elseif key ~= id then
            count = count + 1
            if not oldest or watcher.expires < state.watchers[oldest].expires then
                oldest = key
            end
        end
    end
    if count >= MAX_WATCHERS and state.watchers[oldest].expires - patience() + state.cap < now then
        drop_watcher(oldest, now)
        count = count - 1
    end
    stop_missing_watchers()
    return count, count < MAX_WATCHERS
end

-- A watcher that finds a new `joined` sends all its keys again, and until then reports nothing.
local function enrol(key, who, resends)
    state.watchers[key], dirty = {label = who.label, name = who.name, joined = now, written = now,
        through = 0, backlog = resends and now or 0, expires = now + patience()}, true
end

-- A sum that tells one list of watchers from another.
local ROSTER_RANGE = 2 ^ 44
local function sum_roster()
    local sum = 0
    for _, watcher in pairs(state.watchers) do
        sum = sum + watcher.joined % ROSTER_RANGE
    end
    return sum
end

-- With its data the store may have lost a watcher. So one counts as gone, until those that have
-- come back make up just the list that each of them knew.
local function note_loss()
    if not state.loss or state.loss.time <= previous then
        state.loss = {time = now, serial = state.serial, back = 0, roster = roster}
        restart_silences(previous, 'the store has lost data')
    end
    local loss = state.loss
    loss.back, loss.roster = loss.back + joined % ROSTER_RANGE, loss.roster == roster and roster
    state.missed_at = loss.back == loss.roster and 0 or loss.time
    state.gone_at, state.gone = max(state.gone_at, gone_at), 'a watcher may have gone'
end

-- Every watcher has `reported` through a time. The store has `taken_in` the beats of those with a
-- backlog through a time. No watcher that has fallen silent wrote after the `last_word`.
-- Also returns what kind of time it is; and, if verdicts wait, why.
local function survey_watchers()
    local seen = {reported = now, taken_in = now, last_word = state.last_word}
    local late, waiting, behind
    for key, watcher in pairs(state.watchers) do
        seen.reported = min(seen.reported, watcher.through)
        if key ~= id and watcher.written + state.cap < now then
            seen.last_word = max(seen.last_word, watcher.written)
            late = state.woke + state.cap < now and watcher
        elseif max(watcher.through, watcher.joined, state.woke) + state.cap < now then
            waiting = watcher
        end
        local is_calling = now < watcher.expires - patience() / 2
        if is_calling and watcher.backlog > 0 and watcher.backlog < seen.taken_in then
            seen.taken_in, behind = watcher.backlog, watcher
        end
    end
    if seen.taken_in + state.cap < now then
        return seen, DEAF, 'the store is behind with ' .. behind.label
    end
    local doubt = now < state.clear_since + state.cap and state.cause
        or late and late.label .. ' is late or lagging'
        or state.missing[1] and state.missing[1].label .. ' went away, or was paused'
        or now < latest_going() + state.timeouts[1] and state.gone
    return seen, doubt and DOUBTFUL or CLEAR,
        doubt or waiting and waiting.label .. ' has input still to read' or ''
end
