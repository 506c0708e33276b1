"""What the tests share: a real HTTP system to call, a cast of people, and a gateway as its own process."""
