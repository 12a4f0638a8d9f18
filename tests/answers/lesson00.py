from answers import right, wrong


@right("user_turn")
def key_by_key(text):
    turn = {"content": text}
    turn["role"] = "user"
    return turn


@right("user_turn")
def zipped(words):
    return dict(zip(("role", "content"), ("user", words), strict=True))


@wrong("user_turn", "A question", "was `'customer'`")
def customer_role(text):
    return {"role": "customer", "content": text}


@wrong("user_turn", "A question", "was `'text'`")
def quotes_the_parameter(text):
    return {"role": "user", "content": "text"}


@wrong("user_turn", "A question", "list of keys")
def text_key(text):
    return {"role": "user", "text": text}


@wrong("user_turn", "A question", "should return a `dict`")
def prints(text):
    print({"role": "user", "content": text})


@wrong("user_turn", "A question", "should return a `dict`")
def whole_history(text):
    return [{"role": "user", "content": text}]
