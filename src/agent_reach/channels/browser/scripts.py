"""The JavaScript that runs in a page."""

READ = """(element, limit) => {
    const text = element.matches("input, textarea, select") ? element.value : element.innerText ?? element.textContent;
    return text.slice(0, limit);
}"""

#: A field's value, and the decimal mark that it is written with.
VALUE = """field => {
    let mark = ".";
    try {
        const language = field.type === "number" ? "en" : document.documentElement.lang || "en";
        if ((0.5).toLocaleString(language).includes(",")) mark = ",";
    } catch {}  // not a language
    return [field.matches("input, textarea, select") ? field.value : field.innerText, mark];
}"""

#: A list of suggestions closes when its field loses the focus, so the focus stays for a click on one.
LEAVE_FIELD = """(target, [typed, isLast]) => {
    const button = target.closest("button, input");
    const submits = button?.form && ["submit", "image"].includes(button.type);
    const offersIt = !button && typed && target.textContent.toLowerCase().includes(typed.toLowerCase());
    const inList = target.closest("[role=listbox], [role=option], [role=menu], [class*=dropdown], [class*=suggest]");
    if (!submits && (offersIt || inList)) return;
    const field = document.activeElement;
    (button ?? target).focus();
    if ((isLast || button) && document.activeElement === field) field?.blur();
}"""

#: The words on what is clicked, and whether it is a button or a link.
TARGET = """element => {
    const words = element.matches("input") ? element.value : element.innerText;
    const label = (words || element.ariaLabel || element.title || "").trim().slice(0, 100);
    return [label, !!element.closest("button, input[type=submit], input[type=button], a, [role=button], [onclick]")];
}"""

#: The page's text, the part of it that is marked as an error, and what else a click may change.
CONTENT = """() => {
    const marked = "[role=alert], [class*=error i], [class*=invalid i], [class*=danger i], [id*=error i]";
    const errors = [...document.querySelectorAll(marked)].filter(each => each.checkVisibility());
    return {
        text: (document.body?.innerText ?? "").slice(0, 200000),
        errors: errors.slice(0, 50).map(each => (each.innerText ?? "").slice(0, 2000)).join("\\n"),
        state: [...document.querySelectorAll("input, select, textarea")].map(each => [each.checked, each.value]).join(),
    };
}"""

INVALID_FIELDS = """() => [...document.querySelectorAll(":is(input, select, textarea):invalid")]
    .map(field => `${field.labels?.[0]?.innerText.trim() || field.name || field.id}: ${field.validationMessage}`)"""

#: The fields of a `sign_in.PageFeatures`, for the page itself or for HTML that one of its scripts was given.
FEATURES = """html => {
    const page = html === null ? document : new DOMParser().parseFromString(html, "text/html");
    const shown = (root, selector) =>
        [...root.querySelectorAll(selector)].filter(each => html !== null || each.checkVisibility());
    const passwords = shown(page, "input[type=password]:not([autocomplete=new-password])");
    const form = passwords[0]?.form ?? page;
    const button = shown(form, "button, input[type=submit]")[0];
    return {
        title: page.title.slice(0, 200),
        heading: (shown(page, "h1")[0]?.textContent ?? "").trim().slice(0, 200),
        passwords: passwords.length,
        fields: shown(form, "input").filter(each => ["text", "email", "tel", "number"].includes(each.type)).length,
        button: (button?.textContent || button?.value || "").slice(0, 200),
    };
}"""

REPORT = "__agentReachReport"
#: Whether a timer that a click or a fill set is due within so many milliseconds.
IS_DUE = "within => window[Symbol.for('agent-reach.due')]?.(within) ?? false"

#: Runs before a page's own scripts. It reports forms' events, and each request that comes from a timer which the
#: current click did not set. Nothing outside the page can tell the first round of a poll from a submission.
WATCH = """(() => {
    const report = (...facts) => window.__agentReachReport?.(...facts).catch(() => {});
    const later = Promise.prototype.then.bind(Promise.resolve());
    const wrap = (owner, name, apply) => { owner[name] = new Proxy(owner[name], {apply}); };
    const due = new Map();
    let gestures = 0, lastFill = 0, routine = 0;

    addEventListener("pointerdown", event => { if (event.isTrusted) gestures++; }, true);
    addEventListener("input", event => {
        if (!["checkbox", "radio"].includes(event.target.type)) lastFill = ++gestures;
    }, true);

    const describe = (form, button) => {
        const attribute = name => button?.getAttribute("form" + name) ?? form?.getAttribute(name) ?? "";
        const method = attribute("method").toUpperCase();
        const action = URL.canParse(attribute("action"), document.baseURI) ? absolute(attribute("action")) : "";
        return [method || "GET", action, String([...document.forms].indexOf(form))];
    };
    const absolute = url => new URL(url, document.baseURI).href;
    addEventListener("submit", event => report("submit", ...describe(event.target, event.submitter)), true);
    addEventListener("invalid", ({target}) => {
        const name = target.labels?.[0]?.innerText.trim() || target.name || target.id;
        report("invalid", ...describe(target.form), (name ? name + ": " : "") + target.validationMessage);
    }, true);

    for (const name of ["setTimeout", "setInterval"]) wrap(window, name, (set, self, [callback, delay, ...rest]) => {
        if (typeof callback !== "function") return set.call(window, callback, delay, ...rest);
        const born = routine ? 0 : gestures;
        const outlivesItsGesture = name === "setInterval" || born === lastFill;
        const id = set.call(window, function (...given) {
            due.delete(id);
            if (born && !(outlivesItsGesture && born < gestures)) return callback.apply(this, given);
            routine++;
            try {
                return callback.apply(this, given);
            } finally {  // what the callback resolved runs in microtasks, which are part of it
                let hops = 20;
                const hop = () => { if (hops--) later(hop); else routine--; };
                hop();
            }
        }, delay, ...rest);
        if (born) due.set(id, performance.now() + (Number(delay) || 0));
        return id;
    });
    for (const name of ["clearTimeout", "clearInterval"]) wrap(window, name, (clear, self, [id]) => {
        due.delete(id);
        return clear.call(window, id);
    });
    window[Symbol.for("agent-reach.due")] = within => [...due.values()].some(at => at < performance.now() + within);

    const note = async (method, url, body) => {
        if (!routine) return;
        try {
            const isHidden = body instanceof Blob || body instanceof ReadableStream;  // from Playwright too
            const text = isHidden ? "" : await new Response(body).text();
            report("routine", String(method).toUpperCase(), absolute(url), text);
        } catch {}  // the page's own call fails too, and says why
    };
    const opened = new WeakMap(), bodies = new WeakMap();
    window.Request = new Proxy(Request, {construct(Request, given, kind) {  // cloning one would change how it is sent
        const request = Reflect.construct(Request, given, kind);
        bodies.set(request, given[1]?.body ?? bodies.get(given[0]));
        return request;
    }});
    wrap(window, "fetch", (fetch, self, given) => {
        const [resource, options] = given;
        const request = resource instanceof Request ? resource : null;
        const body = options?.body ?? bodies.get(request);
        note(options?.method ?? request?.method ?? "GET", request?.url ?? resource, body);
        return fetch.apply(window, given);
    });
    wrap(XMLHttpRequest.prototype, "open", (open, request, given) => {
        opened.set(request, given.slice(0, 2));
        return open.apply(request, given);
    });
    wrap(XMLHttpRequest.prototype, "send", (send, request, given) => {
        if (opened.has(request)) note(...opened.get(request), given[0]);
        return send.apply(request, given);
    });
    wrap(WebSocket.prototype, "send", (send, socket, given) => {
        note("SEND", socket.url, given[0]);
        return send.apply(socket, given);
    });
})()"""
