"""The admin console. `SignInRequired` keeps everyone else out of it."""
